"""Finds the record ids in a text, and looks one up in the sources."""

import re
from collections.abc import Sequence
from functools import cached_property

from deskgraph.agents.grounding.currencies import CODES, Mark, mark_after, mark_before
from deskgraph.agents.grounding.spelling import normalized

_MAX_CHARS = 80  # A longer token is no id, and is not looked at.
# A token is a run of letters and digits, which may start with # and be joined by - or _.
TOKEN = re.compile(r"(?<![A-Za-z0-9])#?[A-Za-z0-9]++(?:[-_][A-Za-z0-9]++)*+")
# These are names with digits in them that are no one's record.
_NOT_AN_ID = re.compile(
    r"(?:ISO|IEC|RFC|SHA|AES|RSA|UTF|HTTP|TLS|WCAG|IEEE|PKCS|[HRE]S(?=\d{3,4}$)|CP|WINDOWS|BASE|OFFICE"  # ISO-27001
    r"|FY|[QH][1-4]|RM|RMB|RP)[-_]?\d+"  # FY2026, Q3-2026 or RM100
    r"|(?:mid|pre|post|late|early|end|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*-\d{4}"  # mid-2026
    r"|\d\d?-(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}-\d{2,4}"  # 14-Mar-2026
    r"|[HX]26\d|X509"  # H264 or X509
    r"|[\d-]++(?:(?-i:[a-z]+(?:-[a-z]+)*)|[KMGT]B|[AP]M|[KM])"  # 365-day or 512MB
    r"|\d+x\d+"  # 1920x1080
    r"|\d{4}-(?:[QH]\d|\d\d-\d\dT\d+)"  # 2026-Q3 or 2026-10-08T09
    r"|[\d_-]+",  # 555-0100
    re.IGNORECASE,
)
_RECORD = (
    r"(?:order|invoice|ticket|case|booking|reservation|confirmation|reference|tracking|bestell\w*|rechnung\w*|buchung\w*"
    r"|commande|facture|pedido|factura|reserva|ordine|заказ\w*)"
)
_LABEL = r"(?:number|no\.?|nr\.?|n[º°o]|numéro|número|номер|id|code|reference)"
_LINK = r"(?: is| ist| lautet| est| es)?[\s:*`]{0,5}$"
# These match the words that introduce an id which would not look like one by itself.
_AFTER_RECORD = re.compile(
    rf"(?:\b{_RECORD}(?: {_LABEL})?{_LINK}|(?:单号|番号|번호)[是为は는은:\s]{{0,3}}$)", re.IGNORECASE
)
_AFTER_LABEL = re.compile(rf"\b(?:{_RECORD} {_LABEL}|PNR|record locator){_LINK}", re.IGNORECASE)
_PART_OF_A_NUMBER = re.compile(r"\d[.,:/]$")
_GOES_ON_AS_A_NUMBER = re.compile(r"[.,:/]\d|\s?%")


def record_ids(text: str) -> list[str]:
    """Return the record ids in a text, such as INV-2026-0026, #4821 or a bare order number, in order."""
    tokens = TOKEN.finditer(normalized(text))
    return [token[0] for token in tokens if looks_like_id(token[0]) or _is_used_as_id(token)]


def looks_like_id(token: str) -> bool:
    """Say whether a token is an id by its form alone."""
    if token.isalpha() or len(token) > _MAX_CHARS:
        return False
    digits = sum(map(str.isdigit, token))
    if token.startswith("#"):
        return digits >= 4
    is_booking_code = digits == 2 and len(token) >= 6 and token.isalnum() and token.isupper()  # As in ZFA04Y.
    is_amount = token.strip("0123456789-_") in CODES  # As in USD100.
    return (digits >= 3 or is_booking_code) and not (is_amount or _NOT_AN_ID.fullmatch(token))


def _is_used_as_id(token: re.Match[str]) -> bool:
    """Say whether a bare number, or a code with hardly a digit, stands for a record where it is."""
    written = token[0]
    is_number = written.replace("-", "").isdigit()
    is_code = written.isupper() and written.isalnum() and 5 <= len(written) <= 8
    if not (is_number or is_code) or not 4 <= len(written) <= _MAX_CHARS:
        return False
    text = token.string
    before = text[max(0, token.start() - 40) : token.start()]
    if is_code:
        return bool((_AFTER_LABEL if written.isalpha() else _AFTER_RECORD).search(before))
    if _PART_OF_A_NUMBER.search(before) or _GOES_ON_AS_A_NUMBER.match(text, token.end()):
        return False
    if max(mark_before(before), mark_after(text, token.end())) > Mark.NONE:
        return False
    longest_group = max(map(len, written.split("-")))
    is_round = written.endswith("000")
    is_year_or_date = re.fullmatch(r"(?:19|20)\d\d(?:-\d\d){0,2}", written)
    if _AFTER_LABEL.search(before):
        return True
    return not (is_round or is_year_or_date) and (longest_group >= 6 or bool(_AFTER_RECORD.search(before)))


def key_of(token: str) -> str:
    """Spell an id with no separators and in upper case."""
    return re.sub(r"[#_-]", "", token).upper()


class KnownIds:
    """The ids that some normalized texts hold, in any spelling."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._text = "\n".join(texts)

    def __contains__(self, token: str) -> bool:
        key = key_of(token)
        return key in self._keys or self._has_bare_digits_of(key) or self._has_spelt_otherwise(key)

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(key_of, TOKEN.findall(self._text)))

    def _has_bare_digits_of(self, key: str) -> bool:
        """Say whether the id is a number from the sources with a prefix, as when a customer has left that out."""
        digits = key.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
        return digits.isdigit() and len(digits) >= 4 and digits in self._keys

    def _has_spelt_otherwise(self, key: str) -> bool:
        """Look for the id with spaces in it, or as a part of a longer one."""
        loosely = r"[ ./_-]?".join(key)
        return bool(re.search(rf"(?<![A-Za-z0-9]){loosely}(?![A-Za-z0-9])", self._text, re.IGNORECASE))
