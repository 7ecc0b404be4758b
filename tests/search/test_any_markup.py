"""Whatever markup an article has, reading it does not crash, and what it hides stays hidden."""

from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.search.articles import read_article
from deskgraph.search.sections import sections

PIECES = [
    *"<>{}[]()|*_`#:\"' \na中",
    *("\n\n", "    ", "```", ":::", "!!! note ", '=== "', "<!--", "-->", "{/*", "{%", "%}", "{{", "}}", "![", "]("),
    *("<Tab ", 'title="', "</Tab>", "<div>", "</div>", "<table>", "<tr>", '<td rowspan="3">', "# ", "- ", "|---"),
]
markup = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(markup, st.sampled_from(["a.md", "a.mdx", "a.html"]))
def test_broken_markup_loses_nothing_before_it_and_shows_nothing_hidden(broken, path):
    page = f"Shown first.\n\n<!-- secret -->\n\n<span hidden>secret</span>\n\n{broken}"
    text = " ".join(section.text for section in sections(read_article(path, page).article.text))
    assert "Shown first." in text and "secret" not in text
