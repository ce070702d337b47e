"""A real Prometheus that scrapes a text of our choosing."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from launcher.supervisor import Supervisor
from sandbox.prometheus import Prometheus


@contextmanager
def serving(answer, tls=None):
    """Yields `host:port`. `answer(request)` returns status, content type, body, and headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content_type, body, *headers = answer(self)
            self.send_response(status)
            for header in [("Content-Type", content_type), *headers]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def scraping(text, folder, seconds=1):
    """Yields the Prometheus's URL."""
    body = text.encode()
    with (
        serving(lambda _: (200, "text/plain; version=0.0.4", body)) as target,
        Supervisor() as supervisor,
    ):
        prometheus = Prometheus(supervisor, folder, target, seconds)
        prometheus.start()
        yield prometheus.url
