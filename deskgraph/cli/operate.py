"""The operators' commands."""

import argparse
import getpass
import time

from deskgraph.cli.chat import show
from deskgraph.cli.storage import check_desk, existing_service
from deskgraph.cli.terminal import err, moment, out, print_json, print_table, safe
from deskgraph.core.errors import BadInput
from deskgraph.core.text import written_call
from deskgraph.service.answers import Answer
from deskgraph.service.records import Summary
from deskgraph.service.service import Service


async def inbox(args: argparse.Namespace) -> None:
    async with existing_service(args) as service:
        threads = await service.inbox(1000)
    if args.json:
        print_json({"threads": [thread.model_dump(mode="json") for thread in threads]})
    elif not threads:
        err.print("Nobody is waiting.")
    for thread in [] if args.json else threads:
        minutes = (time.time() - (thread.waiting_since or 0)) // 60
        why = thread.escalation.reason if thread.escalation else thread.status
        out.print(f"{thread.thread_id}  {why}, waiting {minutes:.0f} min", style="bold")
        out.print(_indented(_what_to_do(thread)), end="\n\n")


def _what_to_do(thread: Summary) -> str:
    if call := thread.approval:
        return f"{written_call(call.tool, call.args)}\ndeskgraph approve {thread.thread_id} {call.id}   (or: decline)"
    return thread.escalation.brief if thread.escalation else ""


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in safe(text).splitlines())


async def act(args: argparse.Namespace) -> None:
    async with existing_service(args) as service:
        if args.command in ("approve", "decline", "release", "close"):
            await check_desk(service, args, args.thread)
        result = await _act(service, args, args.operator or getpass.getuser())
        if args.command == "close":  # there may be no server to do it
            await service.finish_wrap_ups()
    if isinstance(result, Answer):
        for reply in result.replies:
            show(reply)
    elif args.command == "claim":
        out.print(_indented(_what_to_do(result)))
    out.print(f"{result.thread_id} is {result.status}, with {safe(getattr(result, 'operator', None) or result.owner)}.")


async def _act(service: Service, args: argparse.Namespace, operator: str) -> Summary | Answer:
    match args.command:
        case "reply":
            return await service.reply(args.thread, operator, args.text)
        case "release":
            return await service.release(args.thread, operator, args.to)
        case "approve" | "decline":
            return await service.decide(args.thread, args.approval, operator, args.command == "approve")
    action = {"claim": service.claim, "unclaim": service.unclaim, "close": service.close}[args.command]
    return await action(args.thread, operator)


async def operators(args: argparse.Namespace) -> None:
    if args.action != "list" and args.name is None:
        raise BadInput(f"Name the operator: deskgraph operators {args.action} NAME")
    async with Service(args.desk, background=False) as service:
        if args.action == "add":
            out.print(await service.access.add_operator(args.name))
            err.print("This key is shown once. Only its hash is stored.")
        elif args.action == "revoke":
            await service.access.revoke_operator(args.name)
            err.print("The key is revoked.")
        else:
            listed = await service.access.operators()
            print_table(["operator", "added"], [(name, moment(added)) for name, added in listed.items()])
