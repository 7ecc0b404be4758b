"""Answers A2A's methods by calling the service. The SDK's own handler is not used, as it would keep tasks itself."""

import hashlib
import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import NoReturn

from a2a import types
from a2a.helpers import get_message_text
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import RequestHandler
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields
from a2a.utils.task import apply_history_length, validate_history_length

from deskgraph.api.protocols.a2a.views import TaskName, as_task, changes
from deskgraph.core.errors import BadInput, Conflict, DeskgraphError, NotFound
from deskgraph.core.vocabulary import A2aCaller
from deskgraph.service.customers import Incoming
from deskgraph.service.service import Service
from deskgraph.service.tasks import Progress

PREFIX = "a2a-"  # The id of each of the partner's threads starts with this.


class Handler(RequestHandler):
    """Answers one caller."""

    def __init__(self, service: Service, caller: A2aCaller) -> None:
        self._service = service
        self._caller = caller

    async def on_message_send(self, params: types.SendMessageRequest, context: ServerCallContext) -> types.Task:
        """Take a message, and answer when its turn has ended. A wait for a person would outlast any connection."""
        name = await self._accept(params)
        async with aclosing(self._follow(name)) as views:
            async for progress in views:
                if progress.stage != "running" or params.configuration.return_immediately:
                    break
        return apply_history_length(as_task(name, progress), params.configuration)

    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        """Take a message, and stream each finished reply until its turn has ended."""
        async with aclosing(self._events(await self._accept(params), through_waits=False)) as events:
            async for event in events:
                yield apply_history_length(event, params.configuration) if isinstance(event, types.Task) else event

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        """Stream a task until it is over, with whatever operators write."""
        name = TaskName.parse(params.id)
        if (await self._read(name)).is_over:
            raise errors.UnsupportedOperationError("The task is over. Read it with GetTask.")
        with _as_a2a_errors(), self._service.access.event_stream(self._thread_of(name.context_id)):
            async with aclosing(self._events(name, through_waits=True)) as events:
                async for event in events:
                    yield event

    async def on_get_task(self, params: types.GetTaskRequest, context: ServerCallContext) -> types.Task:
        validate_history_length(params)
        name = TaskName.parse(params.id)
        return apply_history_length(as_task(name, await self._read(name)), params)

    async def on_cancel_task(self, params: types.CancelTaskRequest, context: ServerCallContext) -> NoReturn:
        await self._read(TaskName.parse(params.id))
        raise errors.TaskNotCancelableError("A message that the desk has taken is always answered. Write again.")

    async def on_list_tasks(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("The desk does not list tasks. Keep their ids, and use GetTask.")

    async def on_get_extended_agent_card(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("The public card is the desk's only one.")

    async def _refuse_push(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = _refuse_push
    on_get_task_push_notification_config = _refuse_push
    on_list_task_push_notification_configs = _refuse_push
    on_delete_task_push_notification_config = _refuse_push

    async def _accept(self, params: types.SendMessageRequest) -> TaskName:
        """Store a message, and return the task that it begins or goes on with."""
        text = _checked_text(params)
        message = params.message
        earlier = await self._task_named_by(message)
        context_id = (
            earlier.context_id if earlier else message.context_id or self._new_context(message.message_id, text)
        )
        incoming = Incoming(
            self._thread_of(context_id), text, message.message_id, hears_only_answers=not earlier, a2a=self._caller
        )
        with _as_a2a_errors():
            accepted = await self._service.accept(incoming)
        if earlier:
            # That task may have ended just before the message was stored, or may yet end before the message's turn.
            progress = await self._read(earlier)
            if any(each.seq == accepted.turn for each in progress.messages):
                return earlier
        return TaskName(context_id, accepted.turn)

    async def _task_named_by(self, message: types.Message) -> TaskName | None:
        """Return the task that a message goes on with, if it names one. Raises an `A2AError` if it cannot."""
        if not message.task_id:
            return None
        name = TaskName.parse(message.task_id)
        progress = await self._read(name)
        if message.context_id not in ("", name.context_id):
            raise errors.InvalidParamsError("The task belongs to another context than contextId names.")
        is_resent = any(each.message_id == message.message_id for each in progress.messages)
        if progress.is_over and not is_resent:
            raise errors.UnsupportedOperationError("The task is over. Send the message with only its contextId.")
        return name

    def _new_context(self, message_id: str, text: str) -> str:
        """Name the context of a first message. If the message is sent again, it must reach the same thread."""
        return PREFIX + hashlib.sha256(json.dumps([self._caller, message_id, text]).encode()).hexdigest()[:32]

    def _thread_of(self, context_id: str) -> str:
        """Return a context's thread. A partner may name its own contexts, but so can take no id that the desk uses."""
        return PREFIX + context_id.removeprefix(PREFIX) if self._caller == "partner" else context_id

    async def _read(self, name: TaskName) -> Progress:
        with _as_a2a_errors(of_task=True):
            return await self._service.tasks.read(self._thread_of(name.context_id), name.seq, self._caller)

    async def _follow(self, name: TaskName) -> AsyncGenerator[Progress]:
        following = self._service.tasks.follow(self._thread_of(name.context_id), name.seq, self._caller)
        with _as_a2a_errors(of_task=True):
            async with aclosing(following):
                async for progress in following:
                    yield progress

    async def _events(self, name: TaskName, *, through_waits: bool) -> AsyncGenerator[Event]:
        """Yield the task, and then each change to it."""
        before: types.Task | None = None
        async with aclosing(self._follow(name)) as views:
            async for progress in views:
                task = as_task(name, progress)
                for event in changes(before, task) if before else [task]:
                    yield event
                before = task
                if progress.stage != "running" and not through_waits:
                    return


def _checked_text(params: types.SendMessageRequest) -> str:
    """Return a message's text. Raises an `A2AError` if the request asks for anything that would be lost."""
    validate_proto_required_fields(params)
    validate_history_length(params.configuration)
    if params.configuration.HasField("task_push_notification_config"):
        raise errors.PushNotificationNotSupportedError
    if params.message.role != types.Role.ROLE_USER:
        raise errors.InvalidParamsError("A message to the desk must have the user's role.")
    if not all(part.HasField("text") for part in params.message.parts):
        raise errors.ContentTypeNotSupportedError("The desk reads only text parts.")
    return get_message_text(params.message)


@contextmanager
def _as_a2a_errors(*, of_task: bool = False) -> Iterator[None]:
    """Turn the service's errors into the protocol's. A task that the caller may not see is one that does not exist."""
    try:
        yield
    except (BadInput, Conflict, NotFound) as error:
        raise errors.TaskNotFoundError() if of_task else errors.InvalidParamsError(str(error)) from None
    except DeskgraphError as error:
        raise errors.InternalError(str(error)) from None
