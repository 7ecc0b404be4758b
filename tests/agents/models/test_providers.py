"""Each provider through its own LangChain package, against a server that speaks its protocol."""

import os
import sys

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage

from deskgraph import DeskgraphError, Service
from deskgraph.replay.rerun import verify
from deskgraph.service.customers import Incoming

from support.model import calls, fails
from support.providers import SEAL, THOUGHT, ProviderServer, Reply

pytestmark = pytest.mark.slow
KEY = "the-providers-own-key-123"
MODELS = {
    "openai": "gpt-6",
    "azure_openai": "our-deployment",
    "anthropic": "claude-sonnet-4-5",
    "google_genai": "gemini-3-flash-preview",
    "bedrock_converse": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "ollama": "qwen3:8b",
}
every_provider = pytest.mark.parametrize("provider", MODELS)
whole_and_streamed = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def server():
    server = ProviderServer()
    os.environ.update(AWS_DEFAULT_REGION="us-east-1", AWS_EC2_METADATA_DISABLED="true")
    yield server
    server.stop()


def use(server, provider, prefix="LLM_"):
    variables = {"PROVIDER": provider, "MODEL": MODELS[provider], "BASE_URL": server.url, "API_KEY": KEY}
    if provider == "bedrock_converse":  # boto3 sends an API key only over TLS.
        os.environ.update(AWS_ACCESS_KEY_ID=variables.pop("API_KEY"), AWS_SECRET_ACCESS_KEY="their-secret-key")
    os.environ.update({prefix + name: value for name, value in variables.items()})


async def chat(service, text="Hello", stream=False):
    return await service.answer(await service.accept(Incoming("t", text, stream=stream)))


@every_provider
@whole_and_streamed
async def test_a_conversation_keeps_its_reasoning_counts_its_tokens_and_replays(start, server, provider, stream):
    use(server, provider)
    server.script(Reply(tool="list_prices"), Reply(tool="transfer_to_tech"), Reply("The small one is $49.90."))
    service = await start()
    answer = await chat(service, "Prices?", stream)
    assert (answer.owner, answer.text) == ("tech", "The small one is $49.90.")
    assert (await chat(service, "Thanks", stream)).text == "Is there more?"

    used = (await service.thread("t")).usage["billing"]
    cached = 0 if provider == "ollama" else 40
    assert (used.input_tokens, used.output_tokens, used.cached_tokens) == (100, 10, cached)
    assert provider == "ollama" or server.heard[2].text.count(SEAL) == 2
    assert "theirs" not in server.heard[2].text and KEY in server.heard[0].headers
    assert not (await verify(service, "t")).differences
    assert THOUGHT not in "".join(message.text for message in await service.messages("t"))


@every_provider
@whole_and_streamed
async def test_what_ran_out_of_tokens_is_neither_run_nor_sent(start, desk, server, provider, stream):
    use(server, provider)
    cut_call = Reply(tool="add_credit", arguments='{"amount": 12', is_cut=True)
    server.script(cut_call, Reply("You can, but only if", is_cut=True), Reply("You can."))
    assert (await chat(await start(), stream=stream)).text == "You can."
    assert not desk.ran("add_credit") and "not a whole JSON object" in server.heard[1].text


@every_provider
async def test_a_stream_that_breaks_off_is_asked_for_again(start, server, provider):
    use(server, provider)
    server.script(Reply("Your refund is not", breaks_off=True), Reply("It is on its way."))
    assert (await chat(await start(), stream=True)).text == "It is on its way."


@every_provider
async def test_the_desk_does_all_the_retrying_and_keeps_the_providers_words_without_the_key(start, server, provider):
    use(server, provider)
    server.script(Reply("Slow down.", status=429), Reply("Busy.", status=503), Reply(f"Bad key {KEY}.", status=401))
    service = await start()
    assert (await chat(service)).status == "waiting" and len(server.heard) == 3
    outage = next(step for step in await service.steps("t") if step.kind == "outage")
    assert outage.failures == ["HTTP 429", "HTTP 503", "HTTP 401"] and "Bad key […]." in outage.said


@every_provider
async def test_the_output_cap_and_the_extra_body_reach_the_provider(start, desk, server, provider):
    use(server, provider)
    desk.set("max_output_tokens = 321")
    os.environ["LLM_EXTRA_BODY"] = '{"top_p": 0.625}'
    await chat(await start())
    assert "321" in server.heard[0].text and "0.625" in server.heard[0].text


@pytest.mark.parametrize("provider", ["openai", "azure_openai"])
async def test_nothing_is_stored_at_openai_and_a_pasted_address_is_cut_back(start, server, provider):
    use(server, provider)
    pasted = (
        "/openai/deployments/d/chat/completions?api-version=2024-10-21" if "azure" in provider else "/openai/responses"
    )
    os.environ["LLM_BASE_URL"] += pasted
    await chat(await start())
    assert server.heard[0].path.partition("?")[0] == "/openai/responses"
    assert server.heard[0].body["store"] is False and server.heard[0].body["model"] == MODELS[provider]


@pytest.mark.parametrize(("provider", "mark"), [("anthropic", "cache_control"), ("bedrock_converse", "cachePoint")])
async def test_claude_gets_cache_marks_until_it_refuses_them(start, server, provider, mark):
    use(server, provider)
    server.script(Reply("Hello."), Reply("This model does not allow prompt caching.", status=400))
    service = await start()
    for _ in range(3):
        assert (await chat(service)).status == "open"
    assert [mark in heard.text for heard in server.heard] == [True, True, False, False]


async def test_reasoning_that_the_provider_no_longer_accepts_is_left_out(start, server):
    use(server, "openai")
    server.script(Reply("Hello."), Reply("The encrypted content could not be verified.", status=400))
    service = await start()
    await chat(service)
    assert (await chat(service)).text == "Is there more?"
    assert [SEAL in heard.text for heard in server.heard] == [False, True, False]


async def test_a_fallback_at_another_provider_takes_over_in_mid_turn(start, model, server):
    use(server, "google_genai", "LLM_FALLBACK_")
    model.script(calls("list_prices", fields={"reasoning_content": "HIDDEN"}), fails(401))
    assert (await chat(await start())).text == "Is there more?"
    heard = server.heard[0]
    assert "thoughtSignature" in heard.text and "HIDDEN" not in heard.text and "model-key" not in heard.headers


async def test_an_agent_may_have_a_model_at_another_provider(start, desk, model, server):
    os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY=KEY)
    desk.edit("agents/tech.md", "tools:", "provider: anthropic\nmodel: claude-haiku-4-5\ntools:")
    model.script(calls("transfer_to_tech"))
    server.script(Reply(tool="transfer_to_billing"))
    await chat(await start())
    assert server.heard[0].body["model"] == "claude-haiku-4-5" and "model-key" not in server.heard[0].headers
    assert len(model.seen) == 2 and SEAL not in model.seen[1].text


@every_provider
def test_check_tries_the_model_and_passes_on_a_refusal(desk, server, cli, provider):
    use(server, provider)
    server.script(Reply(tool="get_pickup_code", arguments='{"parcel": 7}'), Reply("Here it is."))
    assert cli("check").code == 0 and not server.heard
    assert "called a tool and took its result" in cli("check", "--model").out
    server.script(Reply("Tools are not offered here.", status=400))
    refused = cli("check", "--model")
    assert refused.code == 2 and "Tools are not offered here." in refused.err


def test_check_refuses_a_model_that_calls_no_tool_and_says_when_there_is_none(desk, server, cli):
    assert "no chat model" in cli("check", "--model").err
    use(server, "openai")
    assert "made no usable tool call" in cli("check", "--model").err


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"LLM_PROVIDER": "antropic"}, 'Did you mean "anthropic"?'),
        ({"LLM_PROVIDER": "cohere"}, "pip install langchain-cohere"),
        ({"LLM_PROVIDER": "ollama", "LLM_EXTRA_BODY": '{"numctx": 9}'}, 'Did you mean "num_ctx"?'),
    ],
)
def test_a_provider_that_cannot_be_set_up_is_an_error_at_the_start(desk, cli, monkeypatch, variables, said):
    monkeypatch.setitem(sys.modules, "langchain_cohere", None)
    os.environ.update(variables, LLM_MODEL="m")
    refused = cli("chat", "Hello")
    assert refused.code == 2 and said in refused.err


class OwnModel(FakeListChatModel):
    """It is sync only, and gives no finish reason."""

    def bind_tools(self, tools):
        return self


@whole_and_streamed
async def test_a_model_of_ones_own_answers_in_place_of_the_environments(start, model, stream):
    service = await start(model=OwnModel(responses=["From my own model."]))
    assert (await chat(service, stream=stream)).text == "From my own model." and not model.seen


@pytest.mark.parametrize("given", ["openai:gpt-6", AIMessage(""), FakeListChatModel(responses=[])])
def test_what_cannot_serve_as_a_model_is_refused(desk, given):
    with pytest.raises(DeskgraphError, match=r"LangChain chat model|bind_tools"):
        Service(model=given)
