import os

import pytest

from deskgraph.agents.models.compatible.model import CompatibleModel
from deskgraph.agents.models.endpoints import OPENAI_URL, read_endpoints
from deskgraph.core.errors import BadInput

LOCAL = "http://localhost:8080/v1"


def read(**variables):
    os.environ.update({"LLM_MODEL": "m"} | variables)
    return [(endpoint.provider, endpoint.base_url, endpoint.api_key) for endpoint in read_endpoints()]


@pytest.mark.parametrize(
    ("variables", "endpoint"),
    [
        ({"LLM_API_KEY": "k"}, ("openai", "", "k")),
        ({"OPENAI_API_KEY": "k", "LLM_EXTRA_BODY": '{"seed": 1}'}, ("compatible", OPENAI_URL, "k")),
        ({"OPENAI_BASE_URL": LOCAL, "LLM_MODEL": "ollama:7b"}, ("compatible", LOCAL, "")),
        ({"LLM_BASE_URL": f"{LOCAL}/chat/completions?api-version=1"}, ("compatible", f"{LOCAL}?api-version=1", "")),
        ({"LLM_PROVIDER": "Anthropic", "OPENAI_API_KEY": "k", "OPENAI_BASE_URL": LOCAL}, ("anthropic", "", "")),
    ],
)
def test_the_variables_choose_the_provider_and_a_models_name_never_does(variables, endpoint):
    assert read(**variables) == [endpoint]


@pytest.mark.parametrize(
    ("variables", "fallback"),
    [
        ({}, ("openai", "", "k")),
        ({"LLM_BASE_URL": LOCAL}, ("compatible", LOCAL, "k")),
        ({"LLM_PROVIDER": "anthropic"}, ("anthropic", "", "k")),
        ({"LLM_FALLBACK_BASE_URL": LOCAL, "OPENAI_API_KEY": "o"}, ("compatible", LOCAL, "")),
        ({"LLM_BASE_URL": LOCAL, "LLM_FALLBACK_PROVIDER": "compatible"}, ("compatible", LOCAL, "k")),
        ({"LLM_FALLBACK_PROVIDER": "anthropic"}, ("anthropic", "", "")),
        ({"LLM_BASE_URL": LOCAL, "LLM_FALLBACK_PROVIDER": "openai", "OPENAI_API_KEY": "o"}, ("openai", "", "o")),
    ],
)
def test_the_main_key_goes_only_to_a_fallback_at_the_same_place(variables, fallback):
    assert read(LLM_API_KEY="k", LLM_FALLBACK_MODEL="spare", **variables)[1] == fallback


def test_openais_key_does_not_go_to_the_fallback_of_a_given_model():
    os.environ.update(OPENAI_API_KEY="o", LLM_FALLBACK_MODEL="spare", LLM_FALLBACK_BASE_URL=LOCAL)
    given = CompatibleModel(model="m", base_url=OPENAI_URL, api_key="o")
    assert read_endpoints(given)[1].api_key == ""


def test_a_provider_with_no_model_is_an_error():
    with pytest.raises(BadInput, match="LLM_PROVIDER is set, but LLM_MODEL is not"):
        read(LLM_MODEL="", LLM_PROVIDER="anthropic")
