"""Imports a help centre from a sitemap or a Zendesk export, and reports what came of each page."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from deskgraph.core.errors import BadInput
from deskgraph.core.files import encoding_of, read_bytes
from deskgraph.search.importing import sitemaps, zendesk
from deskgraph.search.importing.downloads import Downloader, is_address
from deskgraph.search.importing.pages import FailedPage, ImportedPage, Stored, imported_files, store
from deskgraph.search.progress import with_progress

_BEFORE_JSON = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"  # White space, and the bytes of Unicode's byte order marks.


@dataclass
class ImportReport:
    """What an import did. Files are named by their paths in the help folder."""

    stored: dict[Stored, list[str]] = field(default_factory=lambda: defaultdict(list))
    failed: list[FailedPage] = field(default_factory=list)
    left_over: list[str] = field(default_factory=list)  # Earlier imports wrote these, and this source lacks them.


def import_help(source: str, folder: Path, only: str = "") -> ImportReport:
    """Import from a file or an address. With `only`, take just the pages whose address holds that text."""
    report = ImportReport()
    listed: set[str] = set()
    with closing(Downloader()) as downloader:
        try:
            count, pages = _pages_of(source, downloader, only)
        except BadInput as error:
            raise BadInput(f"{source} cannot be imported: {str(error).rstrip('.')}.") from None
        if not count:
            raise BadInput(f"{source} lists no page" + (f' whose address holds "{only}".' if only else "."))
        for page in with_progress(pages, count, "Importing pages"):
            if isinstance(page, FailedPage):
                report.failed.append(page)
            elif page.path not in listed:
                listed.add(page.path)
                report.stored[store(page, folder)].append(page.path)
    if not (only or report.failed):
        report.left_over = [path for path in imported_files(folder) if path not in listed]
    return report


def _pages_of(source: str, downloader: Downloader, only: str) -> tuple[int, Iterator[ImportedPage | FailedPage]]:
    """Return how many pages a source has, and an iterator that fetches them."""
    content = downloader.get(source).content if is_address(source) else read_bytes(Path(source))
    if not content.lstrip(_BEFORE_JSON).startswith((b"{", b"[")):
        addresses = sitemaps.addresses_in(content, downloader, only)
        return len(addresses), sitemaps.download_pages(addresses, downloader)
    try:
        export = content.decode(encoding_of(content))
    except UnicodeError:
        raise BadInput("it is not text") from None
    articles = zendesk.articles_in(export, downloader if is_address(source) else None)
    if only:
        articles = [one for one in articles if isinstance(one, dict) and only in str(one.get("html_url"))]
    return len(articles), (zendesk.as_page(number, article) for number, article in enumerate(articles, 1))
