"""`deskgraph route` and `deskgraph search`: one JSON line for each row of a CSV file."""

import argparse
import json
from pathlib import Path

from deskgraph.agents.routing.router import Router
from deskgraph.core.csv_files import read_csv
from deskgraph.desk.load import load_desk
from deskgraph.search.centre import HelpCentre


def route(args: argparse.Namespace) -> None:
    """Print the best team for each text, with the chance that it is right."""
    desk = load_desk(args.desk)
    texts = _read_texts(args.file)
    for best in Router(desk, HelpCentre(desk)).route_many(texts):
        print(json.dumps({"team": best.team, "confidence": round(best.confidence, 4)}))


def search(args: argparse.Namespace) -> None:
    """Print the best articles for each text, and whether they answer it."""
    centre = HelpCentre(load_desk(args.desk))
    texts = _read_texts(args.file)
    centre.warm()
    for text in texts:
        found = centre.search(text)
        paths = [passage.path for passage in found.passages]
        print(json.dumps({"paths": paths, "answerable": found.answerable}))


def _read_texts(file: Path) -> list[str]:
    return [row.cells["text"] for row in read_csv(file, ["text"])]
