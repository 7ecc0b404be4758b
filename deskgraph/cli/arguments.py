"""Lists the commands and their arguments. Nothing slow is imported here, so that `--help` is quick."""

import argparse
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from deskgraph.core.vocabulary import Json, Status, Variant

Parser = argparse.ArgumentParser
# It takes a command's name, its function as "module:name", and its help. It returns the command's parser.
AddCommand = Callable[[str, str, str], Parser]


def parser() -> Parser:
    """Build the parser of the whole command line."""
    shared = Parser(add_help=False)
    about = "the desk's folder (default: DESKGRAPH_DESK, else this folder if it has a desk.toml, else the sample)"
    shared.add_argument("--desk", metavar="DIR", default=argparse.SUPPRESS, help=about)
    top = Parser(prog="deskgraph", description="A customer-support desk on LangGraph.", parents=[shared])
    top.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add_command(name: str, run: str, about: str) -> Parser:
        sentence = f"{about[0].upper()}{about[1:]}."
        added = commands.add_parser(name, help=about, description=sentence, parents=[shared])
        added.set_defaults(run=run, command=name)
        return added

    _add_running_commands(add_command)
    _add_building_commands(add_command)
    _add_improving_commands(add_command)
    _add_operator_commands(add_command)
    _add_thread_commands(add_command)
    _add_database_commands(add_command)
    return top


def _add_running_commands(add_command: AddCommand) -> None:
    chat = add_command("chat", "chat:chat", "talk to the desk in the terminal")
    chat.add_argument("text", nargs="?", help="one message; with none, a conversation")
    chat.add_argument("--thread", metavar="ID", help="the thread to write to (default: a new one)")
    chat.add_argument("--customer", metavar="ID", help="who has signed in")
    chat.add_argument("--context", metavar="JSON", type=_json_object, help="what your site knows, such as the plan")
    _add_attach(chat)
    chat.add_argument("--json", action="store_true", help="print each answer as the chat route gives it")

    send = add_command("send", "chat:send", "write to a customer first, as the thread's agent")
    send.add_argument("thread", metavar="ID", help="it is created if need be")
    send.add_argument("text")
    send.add_argument("--customer", metavar="ID")
    send.add_argument("--to", metavar="ADDRESS", help="send it by e-mail, which a running server does")
    send.add_argument("--subject", metavar="TEXT")
    send.add_argument("--message-id", metavar="ID", help="with it, sending again is safe")
    _add_attach(send)

    withdraw = add_command("withdraw", "chat:withdraw", "take back a customer's request for a person")
    withdraw.add_argument("thread", metavar="ID")

    serve = add_command("serve", "serve:serve", "run the HTTP service, the chat page and the console")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs DESKGRAPH_API_KEY")
    serve.add_argument("--port", type=_number(0, 65535), default=8000)
    serve.add_argument("--workers", type=_number(1, 256), default=1)
    serve.add_argument("--reload", action="store_true", help="reload the desk whenever one of its files is saved")


def _add_building_commands(add_command: AddCommand) -> None:
    init = add_command("init", "desks:init", "start a desk of your own")
    init.add_argument("folder", type=Path, metavar="DIR")

    check = add_command("check", "desks:check", "find the mistakes in a desk")
    check.add_argument("--model", action="store_true", help="also have each chat model make one tool call")

    pages = add_command("import-help", "import_help:run", "copy a published help centre into the desk's help folder")
    pages.add_argument("source", metavar="SOURCE", help="a sitemap or a Zendesk export, as an address or a file")
    pages.add_argument("--only", metavar="TEXT", default="", help="take only the pages whose address holds this")

    for name, about in (("route", "pick a team"), ("search", "find articles")):
        lookup = add_command(name, f"lookup:{name}", f'{about} for each row of a CSV file with a "text" column')
        lookup.add_argument("file", type=Path)

    evaluate = add_command("eval", "evaluate:evaluate", "score a file of test cases")
    evaluate.add_argument("file", type=Path, nargs="?", help="YAML cases (default: the desk's cases.yaml)")
    evaluate.add_argument("--repeat", type=_number(1, 100), default=1, metavar="K", help="run each case K times")
    evaluate.add_argument("--jobs", type=_number(1, 64), default=4, metavar="N", help="cases at once (default: 4)")
    about = "the model that plays and judges simulated customers (default: LLM_MODEL)"
    evaluate.add_argument("--judge-model", metavar="NAME", help=about)
    evaluate.add_argument("--transcripts", action="store_true", help="also print the conversations that failed")
    evaluate.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    evaluate.add_argument("--json", action="store_true", help="print the scores as JSON")
    about = "side by side: topologies, desk folders, or model=NAME (default: the three topologies)"
    evaluate.add_argument("--compare", nargs="*", metavar="VARIANT", help=about)


def _add_improving_commands(add_command: AddCommand) -> None:
    insights = add_command("insights", "insights:insights", "group what the desk could not handle into topics")
    insights.add_argument("topic", type=_number(1, 1_000_000), nargs="?", help="list this topic's threads")
    insights.add_argument("--limit", type=_number(1, 1_000_000), default=20, help="how many topics (default: 20)")
    insights.add_argument("--json", action="store_true")

    draft = add_command("draft", "insights:draft", "draft an article and test cases from a topic's threads")
    draft.add_argument("topic", type=_number(1, 1_000_000), help="its number, as `deskgraph insights` shows it")
    draft.add_argument("--output", type=Path, default=Path("drafts"), metavar="DIR", help="default: drafts")

    for command in (insights, draft):
        command.add_argument("--since", metavar="DATE", help="from this day or time (default: 28 days before the end)")
        command.add_argument("--until", metavar="DATE", help="up to this one (default: now)")

    add_command("reload", "shipping:reload", "have every running server read its desk's files again")
    canary = add_command("canary", "shipping:canary", "compare the canary with the main desk")
    canary.add_argument("--json", action="store_true")


def _add_operator_commands(add_command: AddCommand) -> None:
    inbox = add_command("inbox", "operate:inbox", "list the threads that wait for a person")
    inbox.add_argument("--queue", action="append", default=[], metavar="NAME", help="only this queue; may be repeated")
    inbox.add_argument("--json", action="store_true")

    for name, about in {
        "claim": "take a thread",
        "reply": "write to the customer, on a thread that you hold",
        "release": "hand a thread back to an agent",
        "unclaim": "put a thread back in the inbox",
        "assign": "move a thread to another queue or colleague",
        "close": "close a thread",
        "reopen": "undo a close",
        "approve": "say yes to the call that a thread waits on",
        "decline": "say no to it",
    }.items():
        action = add_command(name, "operate:act", about)
        action.add_argument("thread", metavar="ID")
        action.add_argument("--operator", metavar="NAME", help="who acts (default: your login name)")
        if name == "reply":
            action.add_argument("text")
            _add_attach(action)
        elif name == "assign":
            action.add_argument("--queue", metavar="NAME")
            action.add_argument("--to", metavar="NAME", help="the colleague who then holds it")
        elif name == "close":
            action.add_argument("--tell", action="store_true", help="tell the customer, and ask for a rating")
        elif name == "release":
            action.add_argument("--to", metavar="AGENT", help="default: the desk's default agent")
            action.add_argument("--answer", action="store_true", help="it answers what the customer wrote meanwhile")
        elif name in ("approve", "decline"):
            action.add_argument("approval", help="its id, as the inbox shows it")
        if name == "decline":
            action.add_argument("--reason", default="", metavar="TEXT", help="why; the agent reads it")

    operators = add_command("operators", "operate:operators", "list, add or revoke operators' keys")
    operators.add_argument("action", choices=["list", "add", "revoke"], nargs="?", default="list")
    operators.add_argument("name", nargs="?")


def _add_thread_commands(add_command: AddCommand) -> None:
    threads = add_command("threads", "threads:threads", "list and search stored threads")
    threads.add_argument("--limit", type=_number(1, 1_000_000), default=50)
    threads.add_argument("--json", action="store_true")
    _add_filters(threads)

    replay = add_command("replay", "replay:replay", "read a stored thread, or run it again")
    replay.add_argument("--json", action="store_true")
    replay.add_argument("--full", action="store_true", help="do not shorten long texts")
    mode = replay.add_mutually_exclusive_group()
    mode.add_argument("--verify", action="store_true", help="run the graph on the recorded replies and results")
    mode.add_argument("--live", action="store_true", help="ask today's model and prompts, on the recorded results")
    mode.add_argument("--prompt", type=_number(1, 2**31 - 1), metavar="SEQ", help="print a model call's exact prompt")
    replay.add_argument("--run-reads", action="store_true", help="with --live, run read-only calls that have no record")
    replay.add_argument("--search-again", action="store_true", help="with --live, search today's help articles")
    _add_choice_of_threads(replay)

    export = add_command("export", "threads:export", "write threads out as JSON Lines")
    _add_choice_of_threads(export)

    load = add_command("import", "threads:load", "read in an export, or transcripts in OpenAI's format")
    load.add_argument("file", type=Path)
    load.add_argument("--replace", action="store_true", help="write over threads that have the same id")

    fork = add_command("fork", "threads:fork", "make a sandbox copy of a thread")
    fork.add_argument("thread", metavar="ID")
    fork.add_argument("--before", type=_number(1, 2**31 - 1), required=True, metavar="SEQ", help="a customer message")

    attachment = add_command("attachment", "threads:attachment", "save one of a thread's files")
    attachment.add_argument("thread", metavar="ID")
    attachment.add_argument("attachment", help="its id, as replay shows it")
    attachment.add_argument("--output", type=Path, metavar="FILE", help="default: its own name, in this folder")

    case = add_command("case", "evaluate:case", "print a stored thread as a test case")
    case.add_argument("thread", metavar="ID")

    studio = add_command("studio", "studio:studio", "open LangGraph Studio on a scratch copy of stored threads")
    studio.add_argument("threads", metavar="ID", nargs="*")
    studio.add_argument("--port", type=_number(1, 65535), default=2024)


def _add_database_commands(add_command: AddCommand) -> None:
    delete = add_command("delete", "storage:delete", "remove a thread, whole")
    delete.add_argument("thread", metavar="ID")

    customer = add_command("customer", "storage:customer", "export or erase all that is stored about a customer")
    customer.add_argument("action", choices=["export", "erase"])
    customer.add_argument("customer", metavar="ID")

    backup = add_command("backup", "storage:backup", "copy the database to a SQLite file, safely while it is in use")
    backup.add_argument("file", type=Path)

    move = add_command("move", "storage:move", "copy the database into an empty one, such as PostgreSQL")
    move.add_argument("url", metavar="URL")


def _add_choice_of_threads(command: Parser) -> None:
    """Let a command take either one thread's id, or `--all` with filters."""
    which = command.add_mutually_exclusive_group(required=True)
    which.add_argument("thread", metavar="ID", nargs="?")
    which.add_argument("--all", action="store_true", help="every thread that matches the filters")
    _add_filters(command)


def _add_attach(command: Parser) -> None:
    command.add_argument("--attach", action="append", default=[], type=Path, metavar="FILE", help="may be repeated")


def _add_filters(command: Parser) -> None:
    filters = command.add_argument_group("filters")
    filters.add_argument("--text", metavar="WORDS", help="holds all of these words")
    filters.add_argument("--customer", metavar="ID")
    filters.add_argument("--owner", metavar="AGENT")
    filters.add_argument("--status", type=str.lower, choices=get_args(Status))
    filters.add_argument("--reason", type=str.lower, help="of its latest escalation")
    filters.add_argument("--rating", type=str.lower, choices=["up", "down"], help="a reply in it is rated so")
    filters.add_argument("--variant", type=str.lower, choices=get_args(Variant))
    filters.add_argument("--no-forks", action="store_true")
    filters.add_argument("--since", metavar="DATE", help="begun on or after this day (2026-10-08) or time")
    filters.add_argument("--until", metavar="DATE", help="begun on or before it")


def _number(least: int, most: int) -> Callable[[str], int]:
    """Make an argument type for the whole numbers from `least` to `most`."""

    def read(text: str) -> int:
        if not (text.isdecimal() and len(text) < 12 and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return read


def _json_object(text: str) -> Json:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, dict):
            return value
    raise argparse.ArgumentTypeError('must be a JSON object, such as {"plan": "Business"}')


class _PrintVersion(argparse.Action):
    """Prints the version. Unlike argparse's own action, it looks the version up only when it is asked for."""

    def __call__(self, parser: Parser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"deskgraph {version('deskgraph')}")
        parser.exit()
