"""`deskgraph chat`: a conversation with the desk in the terminal."""

import argparse
import secrets
import sys
from contextlib import aclosing, nullcontext, suppress

from rich.markdown import Markdown
from rich.padding import Padding

from deskgraph.cli.storage import check_desk
from deskgraph.cli.terminal import err, out, print_json, safe
from deskgraph.core.errors import BadInput, NotFound
from deskgraph.core.tasks import in_own_thread
from deskgraph.service.answers import Answer, Handoff, Message
from deskgraph.service.customers import Incoming
from deskgraph.service.service import Service

_COLOURS = {"agent": "bold cyan", "operator": "bold green", "notice": "bold yellow"}


async def chat(args: argparse.Namespace) -> None:
    async with Service(args.desk, background=False) as service:
        conversation = _Conversation(service, args)
        await check_desk(service, args, conversation.thread_id)
        if args.text is not None:
            await conversation.say(args.text)
            if not (args.thread or args.json):
                err.print(f"To go on: deskgraph chat --thread {conversation.thread_id}", style="dim")
            return
        await service.warm()
        engine = service.chat_model or "the built-in engine"
        err.print(f"{service.desk.settings.name}, answered by {engine}. Thread {conversation.thread_id}.", style="bold")
        for question in service.desk.settings.widget.suggestions[:3]:
            err.print(f"  Try: {question}", style="dim")
        err.print("Ctrl-D ends it.", style="dim")
        await conversation.catch_up()
        while (line := await in_own_thread(_read_line)) is not None:
            await conversation.catch_up()
            try:
                if line.strip():
                    await conversation.say(line)
            except BadInput as error:
                err.print(str(error), style="red")


def _read_line() -> str | None:
    if sys.stdin.isatty():
        err.print("\nyou> ", style="bold", end="")
    # Unbuffered: a thread that waits on buffered input keeps the interpreter from ending at Ctrl-C.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as raw:
        line = raw.readline()
    return line.decode(errors="replace").strip("\ufeff\r\n") if line else None


class _Conversation:
    def __init__(self, service: Service, args: argparse.Namespace) -> None:
        self.service, self.args = service, args
        self.thread_id = args.thread or f"chat-{secrets.token_hex(4)}"
        self.seen = 0

    async def say(self, text: str) -> None:
        accepted = await self.service.accept(Incoming(self.thread_id, text, customer_id=self.args.customer))
        if self.args.json:
            print_json((await self.service.answer(accepted)).model_dump(mode="json"))
            return
        with out.status("") if out.is_terminal else nullcontext():
            async with aclosing(self.service.follow(accepted)) as events:
                async for event in events:
                    match event:
                        case Message():
                            self._show(event)
                        case Handoff():
                            out.print(f"\n→ {event.from_} hands over to {event.to}", style="magenta")
                        case Answer() if event.status != "open":
                            replies = " Enter shows their replies." if self.args.text is None else ""
                            err.print(f"It is with the operators: see `deskgraph inbox`.{replies}", style="dim")

    async def catch_up(self) -> None:
        """Show what has come since the last turn, such as an operator's reply."""
        with suppress(NotFound):
            news = await self.service.messages(self.thread_id, after=self.seen, limit=1 << 30)
            for message in [message for message in news if message.role != "customer"][-10:]:
                if not self.args.json:
                    self._show(message)

    def _show(self, message: Message) -> None:
        self.seen = message.seq
        show(message)


def show(message: Message) -> None:
    out.print(f"\n{safe(message.author)}", style=_COLOURS[message.role])
    text = safe(message.text)
    out.print(Padding(Markdown(text, hyperlinks=False), (0, 2)) if out.is_terminal else text)
    for source in message.sources:
        out.print(safe(f"  Source: {source.title} ({source.path})"), style="dim")
