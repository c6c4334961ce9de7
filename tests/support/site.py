"""A loopback site for whole-run tests, served from threads so that any process can reach it."""

import contextlib
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.quirk_server import article

HTML = {"Content-Type": "text/html; charset=utf-8"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        host = self.headers["Host"].rpartition(":")[0]
        with site.lock:
            site.requests.append((self.path, dict(self.headers), time.monotonic()))
            site.active[host] += 1
            site.peak[host] = max(site.peak[host], site.active[host])
        try:
            site.stopping.wait(site.delay_s)
            reply = site.routes.get(self.path) or article(self.path.strip("/"))
            if callable(reply):
                reply = reply(self)
        except OSError:  # the client hung up
            return
        finally:
            with site.lock:
                site.active[host] -= 1
        if reply is not None:
            with contextlib.suppress(OSError):
                self._send(*(reply if isinstance(reply, tuple) else (200, HTML, reply)))

    def _send(self, status, headers, body):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """Serves a distinct article at any path.

    `routes[path]` overrides it with a body, a (status, headers, body), or a function of the
    request handler that returns either, or None when it has written the reply itself.
    """

    request_queue_size = 2048

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes, self.requests, self.delay_s = {}, [], 0
        self.active, self.peak = Counter(), Counter()
        self.lock, self.stopping = threading.Lock(), threading.Event()

    def url(self, path, host="127.0.0.1"):
        return f"http://{host}:{self.server_port}{path}"

    def urls(self, count, host="127.0.0.1"):
        return [self.url(f"/page-{number}", host) for number in range(count)]

    @property
    def paths(self):
        return [path for path, _, _ in self.requests]

    def hang(self, _handler):
        self.stopping.wait()

    def endless(self, handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "text/html")
        handler.end_headers()
        while not self.stopping.is_set():
            handler.wfile.write(b"<p>And another thing.</p>" * 4000)


@contextlib.contextmanager
def serve_site():
    with Site() as site:
        thread = threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield site
        finally:
            site.stopping.set()
            site.shutdown()
            thread.join()
