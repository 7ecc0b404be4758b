import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from deskgraph import Service

from support.model import calls, fails, says
from support.running import process


@pytest.fixture
def spans(monkeypatch):
    """What a host application's provider has been given."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # the API lets it be set only once
    return exporter.get_finished_spans


@pytest.fixture
def collector(environment):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            received.extend(request.resource_spans if self.path == "/v1/traces" else [])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{server.server_address[1]}"
        os.environ["OTEL_BSP_SCHEDULE_DELAY"] = "600000"  # so that only a flush sends them
        yield received
        server.shutdown()


async def a_turn_across_agents(model):
    model.script(fails(500), calls("transfer_to_tech"), calls("diagnose", {"serial": "raises"}), says("Unplug it."))
    async with Service() as service:
        await service.chat("t1", "My teapot whistles")


async def test_a_turn_is_one_trace_across_agents_in_the_genai_conventions_and_without_words(desk, model, spans):
    await a_turn_across_agents(model)
    names = {span.context.span_id: span.name for span in spans()}
    found = [
        (span.name, span.parent and names[span.parent.span_id], span.attributes.get("error.type")) for span in spans()
    ]
    assert found == [
        ("chat scripted", "invoke_agent billing", "HTTP 500"),
        ("chat scripted", "invoke_agent billing", None),
        ("invoke_agent billing", "invoke_workflow turn", None),
        ("chat scripted", "invoke_agent tech", None),
        ("execute_tool diagnose", "invoke_agent tech", "ValueError"),
        ("chat scripted", "invoke_agent tech", None),
        ("invoke_agent tech", "invoke_workflow turn", None),
        ("invoke_workflow turn", None, None),
    ]
    assert len({span.context.trace_id for span in spans()}) == 1
    assert {span.attributes["gen_ai.conversation.id"] for span in spans()} == {"t1"}
    assert spans()[1].kind == trace.SpanKind.CLIENT and spans()[1].attributes["gen_ai.usage.input_tokens"] == 50
    used = {name for span in spans() for name in span.attributes if name.startswith("gen_ai.")}
    assert used <= {name for name in vars(gen_ai_attributes).values() if isinstance(name, str)}
    everything = "".join(span.to_json() for span in spans())
    assert not any(words in everything for words in ("teapot", "Unplug", "raises", "no such kettle", "model-key"))


async def test_message_text_is_recorded_on_request(desk, model, spans):
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
    await a_turn_across_agents(model)
    asked, written = (json.loads(spans()[5].attributes[f"gen_ai.{side}.messages"]) for side in ("input", "output"))
    assert asked[1] == {"role": "user", "parts": [{"type": "text", "content": "My teapot whistles"}]}
    assert [message["parts"][0]["type"] for message in asked[-2:]] == ["tool_call", "tool_call_response"]
    assert written[0]["parts"] == [{"type": "text", "content": "Unplug it."}]


def test_a_server_exports_over_otlp_and_flushes_when_it_is_told_to_stop(desk, model, collector):
    with process() as (server, http):
        http.post("/v1/threads/t1/chat", json={"text": "Hi"})
        server.terminate()
        server.wait(60)
    (batch,) = collector
    assert {pair.key: pair.value.string_value for pair in batch.resource.attributes}["service.name"] == "deskgraph"
    names = [span.name for scope in batch.scope_spans for span in scope.spans]
    assert names == ["chat scripted", "invoke_agent billing", "invoke_workflow turn"]


def run_a_span(before=""):
    code = f"""import sys; {before}
from deskgraph.core import telemetry
for turn in range(2):
    with telemetry.turn_span("t1", turn) as span:
        span.failed("x")
telemetry.flush()
print(any(name.startswith("opentelemetry") for name in sys.modules))"""
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.parametrize("off", [{"OTEL_EXPORTER_OTLP_ENDPOINT": ""}, {"OTEL_SDK_DISABLED": "true"}])
def test_with_tracing_off_none_of_it_is_imported(collector, off):
    os.environ.update(off)
    ran = run_a_span()
    assert (ran.stdout, ran.stderr, collector) == ("False\n", "", [])


def test_a_missing_extra_or_another_protocol_gets_one_sentence(collector):
    (line,) = run_a_span("sys.modules['opentelemetry.sdk'] = None").stderr.splitlines()
    assert 'pip install ".[otel]"' in line
    os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] = "grpc"
    (line,) = run_a_span().stderr.splitlines()
    assert "http/protobuf" in line and not collector
