"""Imports the pages that a site's sitemap lists."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from urllib.parse import unquote, urldefrag, urlsplit

from bs4 import UnicodeDammit
from lxml import etree

from deskgraph.core.errors import BadInput
from deskgraph.core.files import MAX_FILE_BYTES
from deskgraph.search.articles import read_article
from deskgraph.search.importing.downloads import Download, Downloader
from deskgraph.search.importing.pages import FailedPage, ImportedPage, path_for
from deskgraph.search.reading.documents import DOCUMENT_SUFFIXES, document_text
from deskgraph.search.reading.html import html_to_markdown

MAX_PAGES = 50_000
_MAX_SITEMAPS = 200
_PAGES_AT_ONCE = 4
_GZIP_START = b"\x1f\x8b"


def addresses_in(sitemap: bytes, downloader: Downloader, only: str) -> list[str]:
    """List the pages of a sitemap, or of the sitemaps that it lists, whose addresses hold the text `only`."""
    pages: dict[str, None] = {}
    seen: set[str] = set()
    unread = [sitemap]
    while unread:
        root = _parse(unread.pop())
        for location in root.iterfind("{*}*/{*}loc"):
            url = urldefrag((location.text or "").strip()).url
            downloader.keep_to(url)
            if etree.QName(root).localname == "urlset":
                if only in url:
                    pages[url] = None
            elif url not in seen:
                seen.add(url)
                unread.append(_inner_sitemap(url, downloader))
            if len(pages) > MAX_PAGES or len(seen) > _MAX_SITEMAPS:
                raise BadInput(f"it lists more than {MAX_PAGES:,} pages or {_MAX_SITEMAPS} sitemaps")
    return list(pages)


def _inner_sitemap(url: str, downloader: Downloader) -> bytes:
    try:
        return downloader.get(url).content
    except BadInput as error:
        raise BadInput(f"it lists the sitemap {url}, and {error}") from None


def _parse(sitemap: bytes) -> etree._Element:
    try:
        if sitemap.startswith(_GZIP_START):
            sitemap = gzip.GzipFile(fileobj=io.BytesIO(sitemap)).read(MAX_FILE_BYTES)
        root = etree.fromstring(sitemap.lstrip(), etree.XMLParser(resolve_entities=False))
        if etree.QName(root).localname in ("urlset", "sitemapindex"):
            return root
    except (etree.XMLSyntaxError, OSError, EOFError, zlib.error):
        pass
    raise BadInput("it is neither a sitemap nor a Zendesk export. A site's sitemap is usually at /sitemap.xml")


def download_pages(addresses: list[str], downloader: Downloader) -> Iterator[ImportedPage | FailedPage]:
    """Download and convert the pages, a few at a time."""

    def page_at(url: str) -> ImportedPage | FailedPage:
        try:
            return _as_page(url, downloader.get(url))
        except BadInput as error:
            return FailedPage(url, str(error))

    pool = ThreadPoolExecutor(_PAGES_AT_ONCE)
    try:
        yield from pool.map(page_at, addresses)
    finally:
        pool.shutdown(cancel_futures=True)  # Otherwise Ctrl-C would wait for them all.


def path_of(url: str) -> str:
    """Return the path of a page's file, which follows its address."""
    address = urlsplit(url)
    *folders, name = [unquote(part) for part in address.path.split("/") if part] or ["index"]
    name = re.sub(r"\.html?$", "", name, flags=re.IGNORECASE)
    return path_for(*folders, f"{name}?{address.query}" if address.query else name)


def _as_page(url: str, download: Download) -> ImportedPage:
    name = "page.pdf" if download.media_type == "application/pdf" else urlsplit(download.url).path
    if PurePosixPath(name).suffix.lower() in DOCUMENT_SUFFIXES:
        title, text = "", document_text(name, download.content)
    elif "html" in download.media_type:
        declared = [download.charset] if download.charset else []
        page = UnicodeDammit(download.content, declared, is_html=True).unicode_markup or ""
        title, text = html_to_markdown(page, download.url)
    else:
        raise BadInput(f"it is {download.media_type or 'of no stated type'}, and not a page")
    if not text:
        raise BadInput("it has no text without its scripts")
    path = path_of(url)
    if text.startswith("# ") or not title:  # A page's <title> tends to have the site's name in it too.
        title = read_article(path, text.partition("\n")[0]).article.title
    return ImportedPage(path, title, text, url)
