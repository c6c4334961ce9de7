"""A loopback server with a few pages and a scripted judge."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOPICS = ("tides", "bread", "bees", "maps", "clocks", "kites")


def page(topic):
    notes = "".join(
        f"<p class='note'>Note {n} on {topic}: the café's club met for {n + len(topic)} hours, "
        f"compared what each member had seen that week, and wrote it all down.</p>"
        for n in range(1, len(topic) + 2)
    )
    return (
        f"<!doctype html><html><head><title>On {topic}</title><style>p{{margin:0}}</style></head>"
        f"<body><nav><a href='/tides'>Tides</a> <a href='/bees'>Bees</a></nav>"
        f"<main><h1>On {topic}</h1>{notes}</main><footer>The club</footer></body></html>"
    )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        topic = self.path.strip("/")
        if topic == "kites" and self.headers.get("X-Reader"):
            self._send(403, "text/plain", "No readers.")
        elif topic == "clocks" and self.headers.get("X-Reader"):
            self._send(200, "text/html", page(topic).partition("Note 5")[0])
        elif topic in TOPICS:
            self._send(200, "text/html", page(topic))
        else:
            self._send(404, "text/html", "<h1>Not found</h1>")

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        verdict = self.server.verdict(request)
        met = {"PASS": [True], "PARTIAL": [True, False], "FAIL": [False]}[verdict]
        reply = {
            "requirements": [{"requirement": "Do it", "evidence": "Seen", "met": m} for m in met],
            "reasoning": "As the trace shows.",
            "blocker": None,
            "verdict": verdict,
        }
        message = {"role": "assistant", "content": json.dumps(reply)}
        body = {
            "choices": [{"message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10},
        }
        self._send(200, "application/json", json.dumps(body))

    def _send(self, status, media_type, text):
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve(verdict=lambda _request: "PASS"):
    """Yields the server's origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.verdict = verdict
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
