"""Counts the input tokens that skills save, on a desk with twenty procedures of which a conversation needs one.

It compares one agent that has them as skills with the same agent that has them all in its prompt, with all their
tools. A script plays the model. Tokens are those of the real requests, as JSON, counted with SmolLM2's tokenizer.
The procedures are the sample desk's first twenty articles, and each has one tool of two parameters.

python benchmarks/skills.py
"""

import asyncio
import tempfile
from pathlib import Path
from unittest.mock import patch

from shapes import Script, load_tokenizer, play

from deskgraph.core.steps import ModelStep
from deskgraph.desk.load import load_desk
from deskgraph.desk.location import SAMPLE
from deskgraph.evaluation.cases import Case, CaseTurn
from deskgraph.evaluation.runs import run_case
from deskgraph.runtime.desk_runtime import DeskRuntime

SKILLS = 20
TURNS = 4
PROMPT = "You look after CloudLedger's customers. Follow the company's procedures."
TOOL = '''
def act_on_{number}(account: str, reason: str) -> str:
    """Carry out the last step of the procedure on {subject}."""
    return "Done."
'''


def write_desk(folder: Path, *, with_skills: bool) -> None:
    articles = sorted(path for path in (SAMPLE / "help").rglob("*.md") if path.parent.name != "zh")[:SKILLS]
    assert len(articles) == SKILLS
    procedures = {article.stem: article.read_text(encoding="utf-8") for article in articles}
    files = {
        "desk.toml": 'name = "CloudLedger"\ndefault_agent = "support"\nembedding_model = ""',
        "tools.py": "\n".join(TOOL.format(number=number, subject=name) for number, name in enumerate(procedures)),
    }
    if with_skills:
        front = f"skills: [{', '.join(procedures)}]"
        prompt = PROMPT
        for number, (name, text) in enumerate(procedures.items()):
            about = f"What to do, step by step, when a customer asks about {name.replace('-', ' ')}."
            header = f"name: {name}\ndescription: {about}\nallowed-tools: act_on_{number}"
            files[f"skills/{name}/SKILL.md"] = f"---\n{header}\n---\n{text}"
    else:
        front = f"tools: [{', '.join(f'act_on_{number}' for number in range(SKILLS))}]"
        prompt = "\n\n".join([PROMPT, *procedures.values()])
    files["agents/support.md"] = f"---\ndescription: Everything.\n{front}\n---\n{prompt}"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


async def count_tokens(*, with_skills: bool) -> list[int]:
    """Hold one conversation, and return the input tokens of each of its model calls."""
    with tempfile.TemporaryDirectory() as folder:
        write_desk(Path(folder), with_skills=with_skills)
        runtime = DeskRuntime(load_desk(folder), ())
    skills = runtime.desk.agents["support"].skills
    script: Script = {"support": [("", [("load_skill", {"name": skills[0].name})])] if skills else []}
    script["support"] += [("Please tell me a little more.", [])] * (TURNS - 1)
    script["support"] += [("", [("act_on_0", {"account": "ours", "reason": "They asked."})]), ("That is done.", [])]
    turns = [CaseTurn(say="Here is what I need.")] * (TURNS - 1) + [CaseTurn(say="Go on.", says=("done",))]
    with patch.object(runtime.models, "ask", play(script, load_tokenizer())):
        run = await run_case(runtime, Case(name="one procedure", turns=tuple(turns)), "skills")
    assert not run.failures, run.failures
    return [step.usage["input"] for step in run.steps if isinstance(step, ModelStep)]


async def main() -> None:
    in_prompt = await count_tokens(with_skills=False)
    as_skills = await count_tokens(with_skills=True)
    for name, tokens in {"in the prompt": in_prompt, "as skills": as_skills}.items():
        print(f"{name:<15}{len(tokens)} calls, {tokens[0]:>6,} tokens in the first, {sum(tokens):>7,} in all")
    print(f"{'ratio':<24}{as_skills[0] / in_prompt[0]:>6.2f}{sum(as_skills) / sum(in_prompt):>29.2f}")


if __name__ == "__main__":
    asyncio.run(main())
