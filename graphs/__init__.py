"""The desk as a LangGraph state machine. Start reading at builder.py."""
