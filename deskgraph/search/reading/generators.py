"""Rewrites the markup of site builders as plain Markdown: that of Docusaurus, MkDocs, Jekyll, Hugo and GitBook."""

import re

from deskgraph.search.reading.icons import mark_named

_LIQUID_COMMENT = r"\{%-?\s*+comment\b.*?(?:\{%-?\s*+endcomment\s*+-?%\}|\Z)"
# This matches what a reader of the published page never sees. A comment that is never closed runs to the end.
_UNSEEN = re.compile(
    r"<!--.*?(?:-->|\Z)|\{/\*.*?(?:\*/\}|\Z)|\{#\s[^{}]*?#\}"  # A comment in HTML, JSX or Jinja.
    rf"|{_LIQUID_COMMENT}"
    r"|\{::comment\}.*?(?:\{:/\w*+\}|\Z)"  # A comment in kramdown.
    r"""|^import\s++(?:[\w*\s,]{0,200}(?:\{[^{}]*+\})?\s*+from\s++)?["'][^"'\n]++["'];?[ \t]*+$"""  # An import in MDX.
    r"|^export\s++(?:const|default|function)\b.*?(?:\n\n(?![ \t])|\Z)"  # An export in MDX.
    r"|^[ \t]*+\{[\w.]++\([^\n]*\)\}[ \t]*+$"  # A call in braces, on a line of its own.
    r"|^\*\[[^\]\n]++\]:[^\n]*+"  # What an abbreviation stands for.
    r"|^\[TOC\]$|^(?:[*-]|1\.) [^\n]*+\n\{:toc\}",  # The place for a table of contents.
    re.DOTALL | re.MULTILINE,
)
# This matches attributes for the element before it, such as {:target="_blank"}, { .button } or {#anchor}.
_ATTRIBUTE_LIST = re.compile(r"\{(?::| ?[#.][A-Za-z_]|(?<=\)\{) ?[\w-]++=| [\w-]++=\"| data-)[^{}\n]{0,300}+\}")
_TEMPLATE_TAG = re.compile(r"\{%[^{}]*%\}(?!\})|\{\{[<%][^{}]*[%>]\}\}|\{\{-?\s*+(?:site|page|include)\.[^{}]*+\}\}")
_LABEL_IN_TAG = re.compile(r"""(?:\b(?:title|label|summary|header)=|\b(?:tab|details|expand)\s(?:name=)?)"([^"]++)\"""")
_ICON = re.compile(r":((?:material|octicons|fontawesome|simple|lucide)-[\w-]++|x|(?:white|heavy)_check_mark):")
_KEYS = re.compile(r"(?<![\w+])\+\+([a-z0-9][\w+-]{0,40})\+\+")  # MkDocs writes a shortcut as ++ctrl+c++.
# This matches a line that opens or closes a call-out, such as ":::tip Title" or "/// tip | Title".
_CALL_OUT = re.compile(r"^[ \t]*+(?::{3,}+ ?[\w-]*+|/{3,}+ ?[\w-]*+ ?\|?)[ \[]*+([^\n]*?)\]?$", re.MULTILINE)
# This matches the first line of an indented block in MkDocs: a call-out, one that folds, or a tab.
_INDENTED_BLOCK = re.compile(r"""([ \t]*+)(?:(?:!!!|\?\?\?\+?) ++(\w[\w -]*+)?|===[+!]*+ ++(?="))(?:"(.*)")? *+""")
_BLOCK_INDENT = 4
_LIQUID_CODE = re.compile(r"\{%-?\s*+(?:highlight\s++(\w++)[^{}%]*+|endhighlight\s*+-?)%\}")
_LIQUID_RAW = re.compile(r"\{%-?\s*+(?:end)?raw\s*+-?%\}")


def with_fenced_code(source: str) -> str:
    """Write Jekyll's blocks of code as Markdown's, and drop the tags that it needs inside code."""
    return _LIQUID_CODE.sub(lambda tag: f"```{tag[1] or ''}", _LIQUID_RAW.sub("", source))


def without_unseen(markdown: str) -> str:
    """Remove comments, and the statements that only the site builder reads."""
    return _UNSEEN.sub("", markdown)


def without_template_comments(page: str) -> str:
    """Remove Jekyll's comments from an HTML page, to whose parser they would be text."""
    return re.sub(_LIQUID_COMMENT, "", page, flags=re.DOTALL)


def without_template_tags(text: str) -> str:
    """Remove the tags of Liquid and Hugo, and keep the labels that they give."""
    return _TEMPLATE_TAG.sub(_label_of_tag, text)


def without_generators_markup(markdown: str) -> str:
    """Keep the labels and the content of call-outs and tabs, and remove the marks that make them."""
    text = without_template_tags(markdown)
    text = _ATTRIBUTE_LIST.sub("", text)
    text = _ICON.sub(lambda icon: mark_named(icon[1]), text)
    text = _KEYS.sub(lambda keys: keys[1].title(), text)
    text = _CALL_OUT.sub(lambda call_out: f"**{call_out[1].strip()}**" if call_out[1] else "", text)
    return _without_indented_blocks(text)


def _label_of_tag(tag: re.Match[str]) -> str:
    label = _LABEL_IN_TAG.search(tag[0])
    if label:
        return f"\n\n**{label[1]}**\n\n"
    return "\n\n---\n\n" if re.search(r"(?:end|/)(?:tabs?|details)\b", tag[0]) else ""


def _without_indented_blocks(markdown: str) -> str:
    """Write each of MkDocs' indented blocks as its label, its content and a rule."""
    lines = []
    open_indents: list[int] = []  # How far the first line of each open block is indented.
    for line in markdown.split("\n"):
        indent = len(line) - len(line.lstrip(" \t"))
        while open_indents and line.strip() and len(line[:indent].expandtabs(_BLOCK_INDENT)) <= open_indents[-1]:
            open_indents.pop()
            lines.append("\n---\n")
        block = _INDENTED_BLOCK.fullmatch(line)
        if block:
            open_indents.append(len(block[1].expandtabs(_BLOCK_INDENT)))
            label = block[3] if block[3] is not None else (block[2] or "").partition(" ")[0].capitalize()
            lines.append(f"\n**{label}**\n" if label else "")
        elif open_indents:
            extra = len(line[:indent].expandtabs(_BLOCK_INDENT)) - open_indents[-1] - _BLOCK_INDENT
            lines.append(" " * extra + line[indent:])
        else:
            lines.append(line)
    return "\n".join(lines)
