"""Renews and revokes the tokens with which a customer's browser reaches its thread."""

from deskgraph.checkpoints import keys, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.core.errors import Forbidden, Unauthorized
from deskgraph.desk.settings import Settings


def new_token(tx: Tx, thread_id: str, only_if_anonymous: bool, settings: Settings) -> str:
    """Make another token for a thread."""
    thread = threads.get(tx, thread_id, lock=True)
    if only_if_anonymous and thread.customer_id is not None:
        raise Forbidden("Only the API key may make a token for a thread that has a customer.")
    return keys.add_token(tx, thread_id, settings.token_lifetime)


def new_return_key(tx: Tx, thread_id: str, settings: Settings) -> str:
    """Make the key with which a visitor can get a token again, long after their last one has expired."""
    if threads.get(tx, thread_id, lock=True).customer_id is not None:
        raise Forbidden("Only an anonymous thread can be remembered. A customer gets each token from your back end.")
    return keys.add_token(tx, thread_id, settings.remember_visitors_for, keys.RETURN_PREFIX)


def token_on_return(tx: Tx, thread_id: str, return_key: str, settings: Settings) -> str:
    """Make a token for a visitor who is back, and remember them for as long again."""
    threads.find(tx, thread_id, lock=True)  # A sign-in, which revokes the key, cannot come in between.
    if not return_key.startswith(keys.RETURN_PREFIX) or keys.thread_of(tx, return_key) != thread_id:
        raise Unauthorized("This is not the thread's return_key.")
    keys.extend_token(tx, return_key, settings.remember_visitors_for)
    return keys.add_token(tx, thread_id, settings.token_lifetime)


def sign_out(tx: Tx, thread_id: str, token: str | None) -> None:
    """Revoke this token, or with none, all of the thread's. A visitor has only one browser, so all of theirs go."""
    thread = threads.get(tx, thread_id, lock=True)
    if token and thread.customer_id is not None:
        keys.revoke_token(tx, token)
    else:
        keys.revoke_tokens(tx, thread_id)
