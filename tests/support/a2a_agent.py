"""Another company's agent, built on the SDK's own server."""

from contextlib import contextmanager

from a2a import types
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette

from support.running import free_port, running_app


class Carrier(AgentExecutor):
    """Plays a script, each of whose lines is made by `replies` or `moves`."""

    def __init__(self):
        self.lines, self.messages, self.headers = [], [], []
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def texts(self):
        return [[part.text for part in message.parts] for message in self.messages]

    def script(self, *lines):
        self.lines += lines

    async def execute(self, context, event_queue):
        self.messages.append(context.message)
        self.headers.append(context.call_context.state["headers"])
        await self.lines.pop(0)(context, event_queue)

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    @contextmanager
    def serving(self, binding="JSONRPC", version="1.0", url=None):
        interface = types.AgentInterface(
            url=url or f"{self.url}/rpc", protocol_binding=binding, protocol_version=version
        )
        card = types.AgentCard(name="Carrier", description="Parcels", version="1", supported_interfaces=[interface])
        handler = DefaultRequestHandler(agent_executor=self, task_store=InMemoryTaskStore(), agent_card=card)
        routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True)]
        with running_app(Starlette(routes=[*routes, *create_rest_routes(handler, path_prefix="/rpc")]), self.port):
            yield self


def replies(text):
    """Answer with a bare message, and no task."""

    async def line(context, queue):
        await queue.enqueue_event(new_text_message(text, context_id=context.context_id))

    return line


def moves(state, said=None, *artifacts):
    """Add these artifacts to the task, and move it to a state such as "completed"."""

    async def line(context, queue):
        if not context.current_task:
            await queue.enqueue_event(new_task_from_user_message(context.message))
        updater = TaskUpdater(queue, context.task_id, context.context_id)
        for text in artifacts:
            await updater.add_artifact([types.Part(text=text)])
        message = updater.new_agent_message([types.Part(text=said)]) if said else None
        await updater.update_status(types.TaskState.Value(f"TASK_STATE_{state.upper()}"), message)

    return line
