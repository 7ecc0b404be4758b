"""The commands and their arguments. Nothing slow is imported here."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import get_args

from deskgraph.core import env, logs
from deskgraph.core.errors import DeskgraphError
from deskgraph.core.vocabulary import Status
from deskgraph.desk.location import desk_folder

Parser = argparse.ArgumentParser
Command = Callable[[str, str, str], Parser]


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        env.load_dotenv(Path())
        args.desk = desk_folder(getattr(args, "desk", None))
        env.load_dotenv(args.desk)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on a busy machine, threads slow numpy's small products
        logs.set_up(serving=False)
        module, function = args.run.split(":")
        result = getattr(import_module(f"deskgraph.cli.{module}"), function)(args)
        if not isinstance(result, int | None):
            import asyncio

            result = asyncio.run(result)
        sys.stdout.flush()
        return result or 0
    except DeskgraphError as error:
        print(f"deskgraph: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def parser() -> Parser:
    shared = Parser(add_help=False)
    about = "the desk's folder (default: DESKGRAPH_DESK, else this folder if it has a desk.toml, else the sample)"
    shared.add_argument("--desk", metavar="DIR", default=argparse.SUPPRESS, help=about)
    top = Parser(prog="deskgraph", description="A customer-support desk on LangGraph.", parents=[shared])
    top.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: str, about: str) -> Parser:
        added = commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.", parents=[shared])
        added.set_defaults(run=run, command=name)
        return added

    for group in (_running, _building, _operating, _replaying, _keeping):
        group(command)
    return top


def _running(command: Command) -> None:
    chat = command("chat", "chat:chat", "talk to the desk in the terminal")
    chat.add_argument("text", nargs="?", help="one message; with none, a conversation")
    chat.add_argument("--thread", metavar="ID", help="the thread to write to (default: a new one)")
    chat.add_argument("--customer", metavar="ID", help="who has signed in")
    chat.add_argument("--json", action="store_true", help="print each answer as the chat route gives it")
    serve = command("serve", "serve:serve", "run the HTTP service, the chat page and the console")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs DESKGRAPH_API_KEY")
    serve.add_argument("--port", type=_number(0, 65535), default=8000)
    serve.add_argument("--workers", type=_number(1, 256), default=1)


def _building(command: Command) -> None:
    command("init", "desks:init", "start a desk of your own").add_argument("folder", type=Path, metavar="DIR")
    command("check", "desks:check", "find the mistakes in a desk")
    for name, about in (("route", "pick a team"), ("search", "find articles")):
        lookup = command(name, f"lookup:{name}", f'{about} for each row of a CSV file with a "text" column')
        lookup.add_argument("file", type=Path)
    evaluate = command("eval", "evaluate:evaluate", "score a file of test cases")
    evaluate.add_argument("file", type=Path, nargs="?", help="YAML cases (default: the desk's cases.yaml)")
    evaluate.add_argument("--repeat", type=_number(1, 100), default=1, metavar="K", help="run each case K times")
    evaluate.add_argument("--jobs", type=_number(1, 64), default=4, metavar="N", help="cases at once (default: 4)")
    evaluate.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    evaluate.add_argument("--json", action="store_true", help="print the scores as JSON")
    about = "side by side: topologies, desk folders, or model=NAME (default: the three topologies)"
    evaluate.add_argument("--compare", nargs="*", metavar="VARIANT", help=about)


def _operating(command: Command) -> None:
    inbox = command("inbox", "operate:inbox", "list the threads that wait for a person")
    inbox.add_argument("--json", action="store_true")
    for name, about in {
        "claim": "take a thread",
        "reply": "write to the customer, on a thread that you hold",
        "release": "hand a thread back to an agent",
        "unclaim": "put a thread back in the inbox",
        "close": "close a thread",
        "approve": "say yes to the call that a thread waits on",
        "decline": "say no to it",
    }.items():
        action = command(name, "operate:act", about)
        action.add_argument("thread", metavar="ID")
        action.add_argument("--operator", metavar="NAME", help="who acts (default: your login name)")
        if name == "reply":
            action.add_argument("text")
        elif name == "release":
            action.add_argument("--to", metavar="AGENT", help="default: the desk's default agent")
        elif name in ("approve", "decline"):
            action.add_argument("approval", help="its id, as the inbox shows it")
    operators = command("operators", "operate:operators", "list, add or revoke operators' keys")
    operators.add_argument("action", choices=["list", "add", "revoke"], nargs="?", default="list")
    operators.add_argument("name", nargs="?")


def _replaying(command: Command) -> None:
    threads = command("threads", "threads:threads", "list and search stored threads")
    threads.add_argument("--limit", type=_number(1, 1_000_000), default=50)
    threads.add_argument("--json", action="store_true")
    replay = command("replay", "replay:replay", "read a stored thread, or run it again")
    replay.add_argument("--json", action="store_true")
    replay.add_argument("--full", action="store_true", help="do not shorten long texts")
    mode = replay.add_mutually_exclusive_group()
    mode.add_argument("--verify", action="store_true", help="run the graph on the recorded replies and results")
    mode.add_argument("--live", action="store_true", help="ask today's model and prompts, on the recorded results")
    replay.add_argument("--run-reads", action="store_true", help="with --live, run read-only calls that have no record")
    export = command("export", "threads:export", "write threads out as JSON Lines")
    for many in (replay, export):
        which = many.add_mutually_exclusive_group(required=True)
        which.add_argument("thread", metavar="ID", nargs="?")
        which.add_argument("--all", action="store_true", help="every thread that matches the filters")
    for filtered in (threads, replay, export):
        _filters(filtered)
    load = command("import", "threads:load", "read in an export, or transcripts in OpenAI's format")
    load.add_argument("file", type=Path)
    load.add_argument("--replace", action="store_true", help="write over threads that have the same id")
    fork = command("fork", "threads:fork", "make a sandbox copy of a thread")
    fork.add_argument("thread", metavar="ID")
    fork.add_argument("--before", type=_number(1, 2**31 - 1), required=True, metavar="SEQ", help="a customer message")
    case = command("case", "evaluate:case", "print a stored thread as a test case")
    case.add_argument("thread", metavar="ID")
    studio = command("studio", "studio:studio", "open LangGraph Studio on a scratch copy of stored threads")
    studio.add_argument("threads", metavar="ID", nargs="*")
    studio.add_argument("--port", type=_number(1, 65535), default=2024)


def _keeping(command: Command) -> None:
    command("delete", "storage:delete", "remove a thread, whole").add_argument("thread", metavar="ID")
    backup = command("backup", "storage:backup", "copy the database to a SQLite file, safely while it is in use")
    backup.add_argument("file", type=Path)
    move = command("move", "storage:move", "copy the database into an empty one, such as PostgreSQL")
    move.add_argument("url", metavar="URL")


def _filters(command: Parser) -> None:
    filters = command.add_argument_group("filters")
    filters.add_argument("--text", metavar="WORDS", help="holds all of these words")
    filters.add_argument("--customer", metavar="ID")
    filters.add_argument("--owner", metavar="AGENT")
    filters.add_argument("--status", type=str.lower, choices=get_args(Status))
    filters.add_argument("--reason", type=str.lower, help="of its latest escalation")
    filters.add_argument("--since", metavar="DATE", help="begun on or after this day (2026-10-08) or time")
    filters.add_argument("--until", metavar="DATE", help="begun on or before it")


def _number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and len(text) < 12 and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return read


class _Version(argparse.Action):
    def __call__(self, parser: Parser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"deskgraph {version('deskgraph')}")
        parser.exit()
