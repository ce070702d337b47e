"""Stands between GPUDeck and a real API server on loopback, and misbehaves when told to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3
import yaml


class FaultyProxy(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = urllib3.connection_from_url(
            api.url, ca_certs=str(api.credentials.certificate), maxsize=32, retries=False
        )
        self.requests = []  # (method, path)
        self.on_request = lambda method, path, body: None  # may hold it up
        self.refuse = lambda method, path: None  # a status code to answer with instead
        self.lose_reply = lambda method, path: False
        self.cut_reply = lambda method, path: False
        self.rewrite_event = lambda line: line  # of a watch; b"" drops it
        self._era = 0

    def silence_open_watches(self):
        """As when a firewall forgets them: they stay open and carry nothing, not even their end."""
        self._era += 1

    def write_kubeconfig(self, path, token):
        config = {
            "clusters": [
                {"name": "a", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}
            ],
            "users": [{"name": "a", "user": {"token": token}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
        path.write_text(yaml.safe_dump(config))
        return path

    @contextmanager
    def serving(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        with self:
            yield self
            self.shutdown()

    @contextmanager
    def fault(self, **behaviour):
        normal = {name: getattr(self, name) for name in behaviour}
        vars(self).update(behaviour)
        try:
            yield
        finally:
            vars(self).update(normal)


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        proxy, era = self.server, self.server._era
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append((self.command, self.path))
        proxy.on_request(self.command, self.path, body)
        self.close_connection = True
        with suppress(OSError, urllib3.exceptions.HTTPError):
            if code := proxy.refuse(self.command, self.path):
                self.reply(code, [json.dumps({"code": code, "message": "made up"}).encode()])
                return
            with proxy.upstream.request(
                self.command,
                self.path,
                body=body,
                headers=dict(self.headers),
                preload_content=False,
            ) as upstream:
                if proxy.lose_reply(self.command, self.path):
                    return
                if proxy.cut_reply(self.command, self.path):
                    self.reply(upstream.status, [upstream.data[:20]])
                    return
                is_watch = "watch=true" in self.path
                chunks = self.events(upstream, era) if is_watch else upstream.stream()
                self.reply(upstream.status, chunks)

    def events(self, upstream, era):
        for line in upstream:
            if era == self.server._era:
                yield self.server.rewrite_event(line)
        if era != self.server._era:
            self.rfile.read()  # until the client gives up

    def reply(self, status, chunks):
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass
