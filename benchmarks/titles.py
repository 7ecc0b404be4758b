"""Searches a help centre for the title that each page gives to search engines, and counts how often it comes first.

    python benchmarks/titles.py FOLDER [--titles-from TRANSLATION] [--model NAME]

The titles are those of `<SeoMeta title="..." />`, as in github.com/MoonshotAI/kimi-help-center. The desk does not
index them, so they serve as questions that the site's own writers have labelled.
"""

import argparse
import re
from pathlib import Path

from deskgraph.core.files import read_text
from deskgraph.desk.definition import Desk
from deskgraph.desk.settings import Settings
from deskgraph.search.centre import HelpCentre

SETTINGS = Settings(name="Benchmark", default_agent="none")


def titles_in(folder: Path) -> dict[str, str]:
    """Return each page's search title by its path, without the site's name at the end."""
    titles = {}
    for file in sorted(folder.rglob("*.md")):
        found = re.search(r'<SeoMeta\s+title="(.*?)"', read_text(file))
        if found:
            titles[file.relative_to(folder).as_posix()] = found[1].rsplit(" - ", 1)[0]
    return titles


def main(folder: Path, titles_folder: Path, model: str) -> None:
    settings = SETTINGS.model_copy(update={"embedding_model": model})
    centre = HelpCentre(Desk(Path.cwd(), settings, {}, {}, (), folder, "", ""))
    titles = {path: title for path, title in titles_in(titles_folder).items() if (folder / path).exists()}
    firsts = {path: centre.search(title, 1).passages for path, title in titles.items()}
    right = sum(passage.path == path for path, passages in firsts.items() for passage in passages)
    print(f"{right} of {len(titles)} pages come first ({right / len(titles):.0%}).")


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("folder", type=Path)
    options.add_argument("--titles-from", type=Path, help="the same pages in another language")
    options.add_argument("--model", default=SETTINGS.embedding_model, help="the desk's embedding_model")
    arguments = options.parse_args()
    main(arguments.folder, arguments.titles_from or arguments.folder, arguments.model)
