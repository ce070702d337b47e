"""A client for the log socket, and a kubelet that a test scripts."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from sandbox.credentials import Credentials


def log_of(who, job, **query):
    return who.api.get(f"jobs/{job['id']}/logs/", params=query).raise_for_status().text


class Viewer:
    """Reads the socket as the page does."""

    def __init__(self, who, job, **query):
        self.lines, self.header = [], {}
        self._open = lambda **more: who.socket(
            f"/ws/jobs/{job['id']}/logs/?{urlencode(query | more)}"
        )
        self.socket = self._open()

    def until(self, is_enough):
        while not (self.header and is_enough(self)):
            header, *lines, _ = self.socket.recv(30).decode().split("\n")
            self.header = json.loads(header)
            self.lines += [line.partition(" ")[2] for line in lines]
        return self

    def until_line(self, line):
        return self.until(lambda _: line in self.lines)

    def until_notice(self, text):
        return self.until(lambda _: text in " ".join(self.header["notices"]))

    def until_current(self):
        return self.until(lambda _: self.header["isCurrent"])

    def until_over(self):
        return self.until(lambda _: self.header["isOver"])

    def reconnect(self):
        self.socket.close_timeout = 0  # as a network that fails, with messages on their way
        self.socket.close()
        self.socket = self._open(resume=self.header["resume"])


class ScriptedLog:
    """What a kubelet serves for one container."""

    def __init__(self):
        self.text = b""
        self.rotated = 0  # bytes that only streams opened earlier have got
        self.requests = []
        self.followers = 0
        self.breaks = 0
        self.breaks_cleanly = False
        self.is_dead = False
        self.has_ended = False
        self.changed = threading.Condition()

    def write(self, text):
        self.set(text=self.text + text)

    def write_and_rotate(self, text):
        self.set(text=self.text + text, rotated=len(self.text + text))

    def break_streams(self, cleanly=False):
        self.set(breaks=self.breaks + 1, breaks_cleanly=cleanly)

    def set(self, **values):
        with self.changed:
            vars(self).update(values)
            self.changed.notify_all()


def _since(text, stamp):
    return b"\n".join(line for line in text.split(b"\n") if line >= stamp or not line)


class ScriptedKubelet(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        log, query = self.server.log, dict(parse_qsl(urlsplit(self.path).query))
        log.requests.append(query)
        self.close_connection = True
        if log.is_dead:
            return
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        since = query.get("sinceTime", "").rstrip("Z").encode()
        with log.changed:
            breaks, sent = log.breaks, len(log.text)
            kept = log.text[log.rotated :]
            self._send(_since(kept, since) if since else kept)
            is_followed = "follow" in query and not log.has_ended
            log.followers += is_followed
            while is_followed:
                log.changed.wait()
                if log.breaks != breaks:
                    log.followers -= 1
                    if log.breaks_cleanly:
                        self._send(log.text[sent:])
                        break
                    return
                self._send(log.text[sent:])
                sent = len(log.text)
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, data):
        if data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


@contextmanager
def scripted_kubelet(stack):
    """Yields its log, and the status of a node that the stack's API server reaches it by."""
    credentials = Credentials.of(Path(stack.kubeconfig).parent)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(credentials.certificate, credentials.key)
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedKubelet) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.log = ScriptedLog()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
        }
        try:
            yield server.log, status
        finally:
            server.log.break_streams()
            server.shutdown()
