"""Imports the articles of a Zendesk help centre, as its API lists them."""

import json
from collections.abc import Iterator

from pydantic import BaseModel, ValidationError

from deskgraph.core.errors import BadInput
from deskgraph.core.vocabulary import Json
from deskgraph.search.importing.downloads import Downloader
from deskgraph.search.importing.pages import FailedPage, ImportedPage, path_for
from deskgraph.search.reading.html import html_to_markdown


class _ZendeskArticle(BaseModel):
    """The fields that an import needs."""

    id: int | str
    title: str
    body: str | None
    html_url: str | None = None
    locale: str | None = None
    draft: bool | None = None
    # An article that has a segment is shown only to its members, who may be the company's own agents.
    user_segment_id: int | str | None = None
    user_segment_ids: list[int | str] | None = None


def articles_in(export: str, downloader: Downloader | None) -> list[Json]:
    """Return the articles of an export: the API's answers, lists of articles or single ones, one after another.

    With a downloader, the API's further pages are read too.
    """
    articles: list[Json] = []
    seen: set[str] = set()
    unread = list(_values_in(export))
    for value in unread:  # This list grows as further pages are found.
        listed = value.get("articles", [value.get("article", value)]) if isinstance(value, dict) else value
        if not isinstance(listed, list):
            raise BadInput('it has no list of "articles"')
        articles += listed
        further = _next_page(value) if isinstance(value, dict) else None
        if downloader and further and further not in seen:
            seen.add(further)
            unread += _values_in(downloader.get(further).content.decode(errors="replace"))
    return articles


def _next_page(answer: Json) -> str | None:
    meta, links = answer.get("meta"), answer.get("links")
    if isinstance(meta, dict) and isinstance(links, dict):
        return str(links.get("next")) if meta.get("has_more") else None
    return str(answer["next_page"]) if answer.get("next_page") else None


def _values_in(export: str) -> Iterator[object]:
    decoder = json.JSONDecoder()
    position = 0
    while position < len(export):
        if export[position].isspace():
            position += 1
            continue
        try:
            value, position = decoder.raw_decode(export, position)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"it is not valid JSON ({error})") from None
        yield value


def as_page(number: int, given: Json) -> ImportedPage | FailedPage:
    """Convert the article at this place in an export. Its path has its id, which outlasts any change of title."""
    try:
        article = _ZendeskArticle.model_validate(given)
        text = html_to_markdown(article.body or "", article.html_url or "").text
    except ValidationError as error:
        problem = error.errors()[0]
        return FailedPage(f"article {number}", f"{' '.join(map(str, problem['loc'][:1]))}: {problem['msg']}")
    except BadInput as error:
        return FailedPage(f"article {number}", str(error))
    return ImportedPage(
        path=path_for(*filter(None, [article.locale]), str(article.id)),
        title=article.title,
        text=text,
        url=article.html_url or "",
        draft=bool(article.draft),
        internal=bool(article.user_segment_id or article.user_segment_ids),
    )
