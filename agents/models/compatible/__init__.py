"""The strict client for endpoints that speak OpenAI's chat completions, as a LangChain chat model."""
