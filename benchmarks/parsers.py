"""Fuzzes the code that reads users' text, for crashes and for time that grows faster than the text does.

    python benchmarks/parsers.py [--trials 300] [--seed 1]

Each trial repeats a few random pieces of markup until it has a short text, and one that is 8 times as long.
The ratio of their times is near 8 if the parser is linear, and near 64 if it is quadratic.
It exits 1 if a parser crashes, or if a ratio is above 24.
"""

import argparse
import random
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from deskgraph.agents.builtin import mentions
from deskgraph.agents.grounding.figures import Grounds
from deskgraph.agents.routing.parts import clauses
from deskgraph.agents.routing.wishes import wish_in
from deskgraph.checkpoints.word_index import stems_of
from deskgraph.core.cards import without_cards
from deskgraph.core.errors import BadInput
from deskgraph.search.articles import plain, read_article
from deskgraph.search.sections import sections, snippets
from deskgraph.search.words import words

SHORT = 4000
GROWTH = 8
LIMIT = 24
NOTICEABLE_SECONDS = 0.02  # Below this, a ratio is mostly noise.

PIECES = [
    *"<>{}[]()|*_`#:-.,;!?=/\\\"'@%$€&+~ \t\n019aZé中ก́",
    *("\n\n", "    ", "```", "---\n", ":::", "!!! note ", '=== "', "<!--", "-->", "{/*", "{%", "%}", "{{", "}}", "{:"),
    *("<Tab ", 'title="', "</Tab>", "<div hidden>", "</div>", "<table>", "<tr>", '<td colspan="9">', "<li>", "<b>"),
    *("![", "](", "[^1]: ", "import a from ", "export ", "http://", "# ", "- ", "> ", "1. ", "| a ", "|---"),
    *("4111 ", "4111111111111111", "1,000", "12.50", "USD ", "ORD-", "2026-", "10:", "a@b.", "and ", "a human "),
]


def article(path: str) -> Callable[[str], object]:
    def read(text: str) -> object:
        with suppress(BadInput):
            parts = sections(read_article(path, text).article.text)
            return [snippets(plain(section.text)) for section in parts]
        return None

    return read


PARSERS: dict[str, Callable[[str], object]] = {
    "Card numbers": without_cards,
    "Figures in a reply": lambda text: Grounds(lambda: ["Paid 12.50 and 9 for ORD-1001."]).unfounded(text),
    "Figures in a source": lambda text: Grounds(lambda: [text]).unfounded("You paid $77.10 for ORD-1001."),
    "Words for help search": words,
    "Words for thread search": stems_of,
    "Requests for a person": wish_in,
    "Clauses of a message": clauses,
    "Ids and dates in a message": mentions.without_values,
    "Markdown and MDX": article("a.mdx"),
    "HTML": article("a.html"),
}


def seconds(parser: Callable[[str], object], text: str) -> float:
    started = time.process_time()
    parser(text)
    return time.process_time() - started


def ratio(parser: Callable[[str], object], opening: str, motif: str) -> float:
    """Return how many times longer the long text takes, or 0 if even that is too quick to tell."""
    repeats = SHORT // len(motif)
    long_time = seconds(parser, opening + motif * repeats * GROWTH)
    if long_time < NOTICEABLE_SECONDS:
        return 0
    return long_time / max(seconds(parser, opening + motif * repeats), 1e-6)


def main(trials: int, seed: int) -> int:
    print("| Parser | Worst ratio | On |\n|---|--:|---|")
    has_failed = False
    for name, parser in PARSERS.items():
        parser("The first call loads 表 ก $1.")
        chance = random.Random(seed)
        worst = (0.0, "")
        for _ in range(trials):
            opening = "".join(chance.choices(PIECES, k=chance.randrange(3)))
            motif = "".join(chance.choices(PIECES, k=chance.randrange(1, 4)))
            measured = ratio(parser, opening, motif)
            if measured > worst[0]:  # One slow run may be the machine's doing.
                measured = min(measured, ratio(parser, opening, motif), ratio(parser, opening, motif))
            worst = max(worst, (measured, f"{opening!r} + {motif!r} * n"))
        print(f"| {name} | {worst[0]:.0f} | {worst[1]} |", flush=True)
        has_failed |= worst[0] > LIMIT
    return int(has_failed)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--trials", type=int, default=300, help="how many texts each parser gets")
    options.add_argument("--seed", type=int, default=1)
    arguments = options.parse_args()
    sys.exit(main(arguments.trials, arguments.seed))
