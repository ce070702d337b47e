"""A mail server and a webhook, on loopback."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from launcher.loopback import HOST, free_port

TOKEN = "hook-token-4711"


class Mailbox:
    def __init__(self, port):
        self.url = f"smtp://{HOST}:{port}"
        self.letters = []

    async def handle_DATA(self, server, session, envelope):
        if envelope.rcpt_tos[0].startswith("full"):
            return "452 Mailbox full"
        self.letters.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def to(self, person):
        return [letter for letter in self.letters if letter["To"] == person.user.email]


@contextmanager
def mail_server():
    port = free_port()
    controller = Controller(Mailbox(port), HOST, port, ready_timeout=60)
    controller.start()
    try:
        yield controller.handler
    finally:
        controller.stop()


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.answering.wait()
        if (status := self.server.status) == 200:
            self.server.messages.append(message)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    with ThreadingHTTPServer((HOST, 0), Hook) as server:
        server.url = f"json://{HOST}:{server.server_port}/{TOKEN}"
        server.messages, server.status, server.answering = [], 200, threading.Event()
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()
