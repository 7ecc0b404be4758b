import random
import re

import pytest

from deskgraph.search.articles import read_article
from deskgraph.search.sections import MAX_SECTION_CHARS, sections

MDX = """---
title: Exports: the basics
description: "Getting data out."
---
import Tabs from '@theme/Tabs';
import {
  One, Two
} from "./parts";

<head><script>{`{"hidden": 1}`}</script></head>
<!-- a draft -->
<Banner
  text="a > b" onClick={() => go({ to: 1 })}
/>
Send <API_KEY> &amp; see [plans](plans.md) or [status](https://example.com/s). ![shot](a.png)

import your data first.

:::tip Large files
Use `<Export />`.
:::

```js
import x from 'y';
# no heading
```
"""


def test_mdx_loses_its_machinery_and_keeps_its_code_and_prose():
    article, summary = read_article("a.mdx", MDX)
    assert (article.title, summary) == ("Exports: the basics", "Getting data out.")
    assert article.text == (
        "Send <API_KEY> & see plans or [status](https://example.com/s).\n\nimport your data first.\n\n"
        "**Large files**\nUse `<Export />`.\n\n```js\nimport x from 'y';\n# no heading\n```"
    )
    assert [section.heading for section in sections(article.text)] == [""]


def test_a_web_page_becomes_markdown_without_its_menus():
    page = """<html><head><title>Site</title><style>p {}</style></head><body><nav>Home</nav><h1>Returns</h1>
    <p>Within <b>30</b>
    days.<ol><li><p>Pack it</p><li>Post it</ol>
    <table><tr><th>Zone</th><th>Fee</th></tr><tr><td>EU</td><td>5</td></tr></table><script>x()</script>"""
    article, _ = read_article("r.HTML", page)
    assert article.title == "Returns"
    assert article.text == (
        "# Returns\n\nWithin **30** days.\n\n1. Pack it\n2. Post it\n\n| Zone | Fee |\n| --- | --- |\n| EU | 5 |"
    )


@pytest.mark.parametrize(
    ("path", "source", "title"),
    [
        ("a.md", "Opening hours\n===\nNine to five.", "Opening hours"),
        ("a.md", '+++\ntitle = "Opening hours"\n+++\nNine to five.', "Opening hours"),
        ("a.md", "#\xa0Opening\xa0hours\nNine to five.", "Opening hours"),
        ("a.txt", "Opening hours\n\nNine to five.", "Opening hours"),
        ("opening-hours/index.md", "Nine to five.", "Opening hours"),
    ],
)
def test_an_article_has_a_title_however_it_is_given(path, source, title):
    assert read_article(path, source)[0].title == title


@pytest.mark.parametrize("seed", range(30))
def test_sections_fit_the_limit_and_lose_no_word(seed):
    pick = random.Random(seed)
    blocks = []
    for block in range(8):
        words = [f"w{block}x{number}" for number in range(pick.choice([3, 80, 700]))]
        shapes = [" ".join(words), ". ".join(words), "- " + "\n- ".join(words), "```\n" + "\n".join(words) + "\n```"]
        blocks += [pick.choice(shapes), *pick.choice([[], ["## Next"]])]
    text = "\n\n".join(blocks)
    found = sections(text)
    assert all(len(one.text) <= MAX_SECTION_CHARS and one.text.count("```") % 2 == 0 for one in found)
    assert re.findall(r"w\d+x\d+", " ".join(one.text for one in found)) == re.findall(r"w\d+x\d+", text)


def text_of(source, path="a.mdx"):
    return read_article(path, source).article.text


@pytest.mark.parametrize(
    "hidden",
    [
        "<div hidden>SECRET <div>SECRET</div> SECRET</div>",
        '<p style="color: red; display: none">SECRET</p>',
        '<span class="note d-none">SECRET</span>',
        "<template><p>SECRET</p></template>",
        "<!-- SECRET -->",
        "{%- comment -%} SECRET {%- endcomment -%}",
    ],
)
@pytest.mark.parametrize("path", ["a.md", "a.html"])
def test_what_a_page_hides_is_left_out(path, hidden):
    assert text_of(f"<p>Before.</p>\n\n{hidden}\n\n<p>After.</p>", path) == "Before.\n\nAfter."


@pytest.mark.parametrize(
    "hidden",
    [
        "<div style={{display: 'none'}}>\n\nSECRET\n\n</div>",
        '<Visibility for="agents">SECRET</Visibility>',
        '<SeoMeta title="SECRET" />',
        "{/* SECRET */}",
        "[//]: # (SECRET)",
        "{::comment}\nSECRET\n{:/comment}",
        "{# SECRET #}",
    ],
)
def test_what_markdown_hides_is_left_out(hidden):
    assert text_of(f"Before.\n\n{hidden}\n\nAfter.") == "Before.\n\nAfter."


def test_a_pages_own_styles_hide_but_a_closed_accordion_does_not():
    page = """<style>.staff { display: none } @media print { .shown { display: none } }</style>
    <p class="staff">SECRET</p><p class="shown hidden md:block">Wide.</p>
    <button aria-controls="one">Can I pause?</button><div id="one" hidden>Yes.</div>"""
    assert text_of(page, "a.html") == "Wide.\n\nCan I pause?\n\nYes."


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.mdx", '<Tabs>\n  <Tab title="Basic">\n    Costs $5.\n  </Tab>\n  <Tab title="Pro">$9.</Tab>\n</Tabs>'),
        ("a.mdx", "<Accordion title={'Basic'}>Costs $5.</Accordion><Accordion title='Pro'>$9.</Accordion>"),
        (
            "a.mdx",
            "<Tabs values={[{label: 'Basic', value: 'b'}, {label: 'Pro', value: 'p'}]}>\n"
            '<TabItem value="b">\nCosts $5.\n</TabItem>\n<TabItem value="p">\n$9.\n</TabItem></Tabs>',
        ),
        ("a.md", '=== "Basic"\n\n    Costs $5.\n\n=== "Pro"\n\n    $9.'),
        ("a.md", '???+ note "Basic"\n    Costs $5.\n!!! tip "Pro"\n\t$9.'),
        ("a.md", '{% tab title="Basic" %}\nCosts $5.\n{% endtab %}\n{{< tab "Pro" >}}\n$9.\n{{< /tab >}}'),
        ("a.md", "<details><summary>Basic</summary>Costs $5.</details><details><summary>Pro</summary>$9.</details>"),
        (
            "a.html",
            '<ul><li role="tab">Basic<li role="tab">Pro</ul>'
            '<div role="tabpanel">Costs $5.</div><div role="tabpanel" hidden>$9.</div>',
        ),
    ],
)
def test_each_tab_and_accordion_keeps_its_label(path, source):
    assert text_of(source, path) == "**Basic**\n\nCosts $5.\n\n**Pro**\n\n$9."


def test_a_long_tab_keeps_its_label_in_every_section_and_no_further():
    long = "\n\n".join(f"Yearly step {number} takes a moment." for number in range(200))
    found = sections(text_of(f'<Tab title="Yearly">\n{long}\n</Tab>\n\n' + "For all plans. " * 100))
    assert len(found) > 4
    assert all(one.text.startswith("**Yearly**") == ("Yearly step" in one.text) for one in found)


def test_code_in_an_indented_block_loses_only_that_indentation():
    source = '=== "Python"\n\n    ```py\n    if a:\n        b({: .x})\n    ```'
    assert text_of(source, "a.md") == "**Python**\n\n```py\nif a:\n    b({: .x})\n```"


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ('<Icon icon="circle-xmark" />', '<Icon icon="circle-check" iconType="solid" />'),
        ("<XIcon />", "<Check />"),
        (":material-close:", ":octicons-check-16:{ .green }"),
        ("![No](a.png)", "![](img/tick.svg)"),
        ('<i class="fa fa-times"></i>', '<svg class="lucide lucide-check translate-x-1"><path d="M1"/></svg>'),
    ],
)
def test_ticks_and_crosses_are_written_out(no, yes):
    assert text_of(f"| | A | B |\n|-|-|-|\n| SSO | {no} | {yes} |").endswith("| SSO | ✗ | ✓ |")


def test_ticks_and_crosses_in_a_web_page_are_written_out():
    cells = '<td><img src="1.png" alt="Not included"><td><svg><title>Yes</title></svg><td><i class="bi bi-check"></i>'
    assert text_of(f"<table><tr><th>A<th>B<th>C<tr>{cells}</table>", "a.html").endswith("| ✗ | ✓ | ✓ |")


@pytest.mark.parametrize("path", ["a.html", "a.md"])
def test_merged_cells_are_repeated_in_each_place(path):
    table = """<table><thead><tr><th rowspan="2">Zone<th colspan="2">Price</tr><tr><th>Slow<th>Fast</tr></thead>
    <tr><td rowspan="2">EU<td colspan="2">$5</tr><tr><td>$6<td>a|b</tr></table>"""
    assert text_of(table, path).splitlines() == [
        "| Zone | Price Slow | Price Fast |",
        "| --- | --- | --- |",
        "| EU | $5 | $5 |",
        "| EU | $6 | a\\|b |",
    ]


def test_each_piece_of_a_long_table_has_its_header():
    header = " | ".join(f"A wide column's name, {number}" for number in range(16))
    rows = "\n".join(" | ".join([f"row{number}"] * 16) for number in range(60))
    found = sections(text_of(f"Our rates:\n{header}\n{' | '.join(['---'] * 16)}\n{rows}", "a.md"))
    assert len(found) > 4 and all(header in one.text for one in found if "row" in one.text)


def test_the_markup_of_mkdocs_and_jekyll_is_not_shown():
    source = (
        "# Keys {#keys}\n{: .no_toc }\n\n1. TOC\n{:toc}\n\n"
        "Press ++ctrl+k++ in [the app][app]{ .md-button } or see [more]({{ site.baseurl }}/more).\n\n"
        "{% highlight js %}\n{% raw %}{{ name }}{% endraw %}\n{% endhighlight %}\n\n"
        "Write {{ first_name }} in a template.\n\n[app]: https://example.com/app\n*[SSO]: Single sign-on"
    )
    assert text_of(source, "a.md") == (
        "# Keys\n\nPress Ctrl+K in [the app](https://example.com/app) or see more.\n\n"
        "```js\n{{ name }}\n```\n\nWrite {{ first_name }} in a template."
    )
