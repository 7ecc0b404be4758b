"""A web site on loopback whose pages a test writes, and which notes all that reaches it."""

import threading
from http.server import BaseHTTPRequestHandler

from support.loopback import LoopbackServer


class Site(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.pages = {}  # by path: HTML, or (status, headers, text), or None to hang up, or an event to do so after
        self.requests, self.connections = [], 0

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.headers.get("Upgrade", self.command), self.path, body))
        page = self.server.pages.get(self.path.partition("?")[0], "Thank you.")
        if isinstance(page, threading.Event):
            page.wait(60)
            page = None
        if page is None:
            self.close_connection = True
            return
        status, headers, text = page if isinstance(page, tuple) else (200, {}, f"<!doctype html>{page}")
        content = text.replace("COOKIES", self.headers.get("Cookie", "none")).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *args):
        pass
