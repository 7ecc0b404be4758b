"""A self-hosted customer-support desk on LangGraph."""
