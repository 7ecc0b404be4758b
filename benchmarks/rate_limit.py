"""Sends a crowd of customers to a model that limits its rate, and compares their wait with the least possible.

python benchmarks/rate_limit.py
"""

import asyncio
import json
import logging
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from order_desk import write_desk

from deskgraph import Service

# Each case has a number of customers, the requests allowed in a second, and whether a refusal has `Retry-After`.
CASES = [(24, 2, True), (24, 2, False), (200, 10, True), (200, 10, False)]
REPLY = {"choices": [{"message": {"content": "Noted."}, "finish_reason": "stop"}]}


class LimitedEndpoint(ThreadingHTTPServer):
    """Answers so many requests in any one second, and refuses the rest with 429."""

    request_queue_size = 1024

    def __init__(self, per_second: int, says_when: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.per_second = per_second
        self.says_when = says_when
        self.refusals = 0
        self._answered_at: list[float] = []
        self._lock = threading.Lock()

    def admits(self) -> bool:
        with self._lock:
            now = time.monotonic()
            if sum(at > now - 1 for at in self._answered_at) >= self.per_second:
                self.refusals += 1
                return False
            self._answered_at.append(now)
            return True


class _Handler(BaseHTTPRequestHandler):
    server: LimitedEndpoint

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        is_admitted = self.server.admits()
        self.send_response(200 if is_admitted else 429)
        if self.server.says_when and not is_admitted:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(json.dumps(REPLY if is_admitted else {"error": "Too many requests."}).encode())

    def log_message(self, *_: object) -> None:
        pass


async def measure(folder: Path, customers: int, endpoint: LimitedEndpoint) -> str:
    """Have every customer write at the same instant, and describe how it went."""
    desk = write_desk(folder, f"http://127.0.0.1:{endpoint.server_port}/v1")
    async with Service(desk, folder / "threads.db") as service:
        started = time.monotonic()
        answers = await asyncio.gather(*(service.chat(f"t{number}", f"Hello {number}") for number in range(customers)))
        seconds = time.monotonic() - started
    answered = sum(answer.text == "Noted." for answer in answers)
    ratio = seconds / (customers / endpoint.per_second)
    return (
        f"{answered} answered in {seconds:.1f} s, {ratio:.2f} times the limit's own time, {endpoint.refusals} refusals"
    )


def main() -> None:
    logging.disable(logging.WARNING)
    for customers, per_second, says_when in CASES:
        with LimitedEndpoint(per_second, says_when) as endpoint, tempfile.TemporaryDirectory() as folder:
            threading.Thread(target=endpoint.serve_forever, daemon=True).start()
            result = asyncio.run(measure(Path(folder), customers, endpoint))
            endpoint.shutdown()
        print(f"{customers} customers, {per_second} a second, Retry-After: {says_when}. {result}")


if __name__ == "__main__":
    main()
