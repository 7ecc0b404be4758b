"""Thread tokens and operators' keys. Only hashes are stored."""

import hashlib
import secrets

from deskgraph.checkpoints.database import Tx
from deskgraph.core.errors import Conflict, NotFound, Unauthorized, suggest

TOKEN_PREFIX = "dgt_"
OPERATOR_PREFIX = "dgo_"
RETURN_PREFIX = "dgr_"  # A visitor's return key is stored as a token, but all that it can get is a new token.


def _hash(secret: str) -> str:
    # Keys are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def add_token(tx: Tx, thread_id: str, lifetime: float, prefix: str = TOKEN_PREFIX) -> str:
    """Make a token for a thread, and return it."""
    token = prefix + secrets.token_urlsafe(32)
    tx.run("INSERT INTO tokens VALUES (?, ?, ?)", _hash(token), thread_id, tx.now + lifetime)
    return token


def thread_of(tx: Tx, token: str) -> str:
    """Return the id of a token's thread. Raises `Unauthorized` if the token is no longer valid."""
    found: str | None = tx.value("SELECT thread_id FROM tokens WHERE hash = ? AND expires_at > ?", _hash(token), tx.now)
    if not found:
        raise Unauthorized("The token has expired, a customer has signed in, or its thread is gone. Get a new one.")
    return found


def extend_token(tx: Tx, token: str, lifetime: float) -> None:
    """Let a token last this long from now."""
    tx.run("UPDATE tokens SET expires_at = ? WHERE hash = ?", tx.now + lifetime, _hash(token))


def revoke_token(tx: Tx, token: str) -> None:
    """Delete one token."""
    tx.run("DELETE FROM tokens WHERE hash = ?", _hash(token))


def revoke_tokens(tx: Tx, thread_id: str) -> None:
    """Delete all of a thread's tokens."""
    tx.run("DELETE FROM tokens WHERE thread_id = ?", thread_id)


def add_operator(tx: Tx, name: str) -> str:
    """Make a key for an operator, and return it."""
    key = OPERATOR_PREFIX + secrets.token_urlsafe(32)
    if not tx.run("INSERT INTO operators VALUES (?, ?, ?) ON CONFLICT DO NOTHING", name, _hash(key), tx.now):
        raise Conflict(f'The operator "{name}" has a key already. Revoke it first.')
    return key


def operator_of(tx: Tx, key: str) -> str | None:
    """Return the name of the operator who has this key, if anyone has."""
    found: str | None = tx.value("SELECT name FROM operators WHERE hash = ?", _hash(key))
    return found


def operators(tx: Tx) -> dict[str, float]:
    """Return each operator's name, with the time when their key was made."""
    return dict(tx.rows("SELECT name, created_at FROM operators ORDER BY name"))


def revoke_operator(tx: Tx, name: str) -> None:
    """Delete an operator's key."""
    if not tx.run("DELETE FROM operators WHERE name = ?", name):
        raise NotFound(f'There is no operator "{name}".{suggest(name, operators(tx))}')


def forget_expired(tx: Tx) -> None:
    """Delete expired tokens."""
    tx.run("DELETE FROM tokens WHERE expires_at < ?", tx.now)
