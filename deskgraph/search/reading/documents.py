"""Takes the text out of PDF and Word files."""

import io
import logging
import zipfile
from pathlib import PurePosixPath

from deskgraph.core.errors import BadInput
from deskgraph.core.files import MAX_FILE_BYTES

DOCUMENT_SUFFIXES = (".pdf", ".docx")
_MAX_PAGES = 1000
_WORD_TEXT = "word/document.xml"
_WORD_NAMES = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_HIDDEN_RUNS = "//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]"


def document_text(path: str, data: bytes) -> str:
    """Return a PDF's text, or a Word file's as Markdown. Raises `BadInput` with the end of a sentence."""
    is_pdf = PurePosixPath(path).suffix.lower() == ".pdf"
    try:
        text = _pdf_text(data) if is_pdf else _word_text(data)
    except BadInput:
        raise
    except Exception:  # A damaged file fails in many ways.
        raise BadInput("it is damaged, or needs a password") from None
    if not text.strip():
        raise BadInput("it has no text. If it is a scan, have its text recognised first")
    return text.replace("\0", "").encode(errors="replace").decode()


def _pdf_text(data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It warns of each flaw that it gets past.
    pages = pypdf.PdfReader(io.BytesIO(data)).pages
    if len(pages) > _MAX_PAGES:
        raise BadInput(f"it has more than {_MAX_PAGES:,} pages. Split it")
    return "\n\n".join(page.extract_text().strip() for page in pages)


def _word_text(data: bytes) -> str:
    import mammoth

    from deskgraph.search.reading.html import html_to_markdown

    no_pictures = mammoth.images.img_element(lambda _: {})
    page = mammoth.convert_to_html(
        _without_hidden_text(data), convert_image=no_pictures, style_map="p[style-name='Title'] => h1:fresh"
    )
    return html_to_markdown(page.value).text


def _without_hidden_text(data: bytes) -> io.BytesIO:
    """Copy a Word file without the text that is formatted as hidden, which mammoth would show."""
    from lxml import etree

    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as original, zipfile.ZipFile(copy, "w") as written:
        parts = [part for part in original.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > MAX_FILE_BYTES:
            raise BadInput(f"it unpacks to more than {MAX_FILE_BYTES >> 20} MiB. Split it")
        for part in parts:
            content = original.read(part)
            if part.filename == _WORD_TEXT:
                document = etree.fromstring(content)
                for run in document.xpath(_HIDDEN_RUNS, namespaces=_WORD_NAMES):
                    run.clear()
                content = etree.tostring(document)
            written.writestr(part.filename, content)
    return copy
