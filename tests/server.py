"""A web server on loopback, whose pages a test sets and changes."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


def redirect(url):
    return Reply(status=302, headers={"Location": url})


NOT_FOUND = Reply("<html><body><h1>Not found</h1></body></html>", 404)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(self.path)
        server.received.append((self.command, self.path, self.headers))
        reply = server.pages.get(self.path, NOT_FOUND)
        reply = reply(self) if callable(reply) else reply
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        server.closing.wait(reply.delay)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        with suppress(ConnectionError):  # the client gave up
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """`pages` maps a path to HTML, a `Reply`, or a function of the handler that returns one.

    The server is also the proxy for hosts under `.example`: their keys are whole URLs.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages = {}
        self.requests = []  # the paths asked for, in order
        self.received = []  # (method, path, headers)
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path="/"):
        return f"http://127.0.0.1:{self.server_port}{path}"

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
