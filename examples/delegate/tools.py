"""A made-up log, long enough that it should not stay in the conversation."""


def read_log(server: str) -> str:
    """Read a server's log for the last day."""
    lines = [f"{hour:02}:{minute:02} {server} ok" for hour in range(24) for minute in range(0, 60, 5)]
    lines[170] = f"14:10 {server} ERROR disk full"
    return "\n".join(lines)
