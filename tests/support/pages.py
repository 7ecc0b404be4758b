"""What the tests of the pages share."""

import json
from http.server import BaseHTTPRequestHandler

PHONE = {"viewport": {"width": 360, "height": 700}}


class Shop(BaseHTTPRequestHandler):
    """A company's site, with a strict policy and styles that would spoil any widget they reached."""

    def do_GET(self):
        if self.path == "/shop.css":
            return self.answer("text/css", "* { color: #a00 !important; font-size: 40px !important; }")
        tag = f'<script async nonce="n0nce" src="{self.server.desk}/widget.js" {self.server.attributes}></script>'
        head = '<!doctype html><html lang="en"><title>Shop</title><link rel="stylesheet" href="/shop.css">'
        return self.answer("text/html; charset=utf-8", f"{head}<main><h1>Shop</h1></main>{tag * self.server.tags}")

    def do_POST(self):
        issued = self.server.issue()
        if isinstance(issued, int):
            return self.send_error(issued)
        return self.answer("application/json", json.dumps(issued))

    def answer(self, kind, text):
        policy = (
            f"default-src 'none'; script-src 'nonce-n0nce'; style-src 'self'; connect-src 'self' {self.server.desk}"
        )
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Security-Policy", f"{policy}; require-trusted-types-for 'script'")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


def texts(http, thread_id):
    return [message["text"] for message in http.get(f"/v1/threads/{thread_id}/messages").json()["messages"]]


def newest(http):
    return http.get("/v1/threads").json()["threads"][0]["thread_id"]


def chat(http, thread_id, text, **more):
    body = {"text": text, "customer_id": "K1", **more}
    return http.post(f"/v1/threads/{thread_id}/chat", json=body).raise_for_status().json()


def act(http, thread_id, route, operator="ana", **body):
    http.post(f"/v1/threads/{thread_id}/{route}", json={"operator": operator, **body}).raise_for_status()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def bubbles(page):
    return page.get_by_role("log").locator(".bubble")
