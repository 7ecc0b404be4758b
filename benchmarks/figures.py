"""Lists the replies in a file of transcripts that the check on amounts and record ids would have stopped.

python benchmarks/figures.py TRANSCRIPTS.jsonl
"""

import random
import re
import sys
from collections import Counter
from pathlib import Path

from deskgraph.agents.grounding.figures import Grounds
from deskgraph.agents.grounding.sources import sources
from deskgraph.core.steps import ModelStep, PromptStep
from deskgraph.core.text import shorten
from deskgraph.desk.load import load_desk
from deskgraph.desk.location import SAMPLE
from deskgraph.graphs.fold import Fold
from deskgraph.replay import archive


def altered(text: str, chance: random.Random) -> str | None:
    """Put one of a text's dollar amounts off by up to a third. Returns None if it has none."""
    amounts = list(re.finditer(r"(?<=\$)\d[\d,]*\d", text))
    if not amounts:
        return None
    amount = chance.choice(amounts)
    value = int(amount[0].replace(",", ""))
    wrong = value + chance.choice([-1, 1]) * chance.randint(1, max(2, value // 3))
    return f"{text[: amount.start()]}{wrong}{text[amount.end() :]}"


def main(path: Path) -> None:
    counts = Counter[str]()
    chance = random.Random(1)
    for thread in archive.read_threads(path, str(path), load_desk(SAMPLE)):
        fold = Fold({})
        prompts = [step.text for step in thread.steps if isinstance(step, PromptStep)]
        for step in thread.steps:
            if isinstance(step, ModelStep) and step.text:
                text = step.text
                grounds = Grounds([*prompts, *sources(fold.state["messages"])].copy)
                counts.update(replies=1, with_figures=int(bool(Grounds(list).unfounded(text))))
                if missing := grounds.unfounded(text):
                    counts["stopped"] += 1
                    print(f"{thread.thread_id}, step {step.seq}: {', '.join(missing)}\n  {shorten(text, 1500)}")
                elif wrong := altered(text, chance):
                    counts.update(altered=1, caught=int(bool(grounds.unfounded(wrong))))
            fold.add(step)
    print("{stopped} of {replies} replies would be stopped; {with_figures} hold an amount or an id.".format_map(counts))
    print("With one amount altered, {caught} of {altered} would be.".format_map(counts))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
