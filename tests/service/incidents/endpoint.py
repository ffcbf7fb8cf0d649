"""A webhook endpoint on loopback, which checks signatures with the scheme's own library."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"a secret for tests on loopback!!").decode()


class Endpoint(ThreadingHTTPServer):
    """While `answering` is clear, it leaves requests hanging."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.status = f"http://127.0.0.1:{self.server_port}/hook", 204
        self.tried, self.taken, self.answering = [], {}, threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = Webhook(SECRET).verify(self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
        self.server.tried.append(self.headers["webhook-id"])
        if not self.server.answering.is_set():
            self.server.answering.wait()
            return
        if self.server.status < 300:
            self.server.taken[self.headers["webhook-id"]] = message
        self.send_response(self.server.status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
