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
