"""`deskgraph route` and `deskgraph search`: one JSON line for each row of a CSV file."""

import argparse
import json
from pathlib import Path

from deskgraph.agents.routing.router import Router
from deskgraph.core.csv_files import read_csv
from deskgraph.desk.load import load_desk
from deskgraph.search.centre import HelpCentre


def route(args: argparse.Namespace) -> int:
    desk, texts = load_desk(args.desk), _texts(args.file)
    for best in Router(desk, HelpCentre(desk)).route_many(texts):
        print(json.dumps({"team": best.team, "confidence": round(best.confidence, 4)}))
    return 0


def search(args: argparse.Namespace) -> int:
    centre, texts = HelpCentre(load_desk(args.desk)), _texts(args.file)
    centre.warm()
    for found in map(centre.search, texts):
        print(json.dumps({"paths": [passage.path for passage in found.passages], "answerable": found.answerable}))
    return 0


def _texts(file: Path) -> list[str]:
    return [row.cells["text"] for row in read_csv(file, ["text"])]
