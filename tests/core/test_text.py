import pytest
from markdown_it import MarkdownIt

from deskgraph.core.text import with_paths_escaped


@pytest.mark.parametrize("path", [r"C:\temp\_new_\*.csv", r"C:\My Files\_a_\*", r"\\server\_a_\b", r"%TEMP%\_a_"])
def test_markdown_keeps_a_windows_path_whole_and_the_markup_around_it(path):
    rendered = MarkdownIt().renderInline(with_paths_escaped(rf"*See* {path} or `{path}`, not \*this\*"))
    assert rendered == f"<em>See</em> {path} or <code>{path}</code>, not *this*"
