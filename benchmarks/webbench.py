"""What the WebBench runner adds to each task.

The agent is `echo`, and the judge is a scripted endpoint on loopback, so no site is touched and
all the time is the runner's own.
"""

import argparse
import json
import os
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import support

TARGET_MS = 50
AGENT = """cmd:echo '{"extracted_data": "Done."}'"""
VERDICT = {"requirements": [{"requirement": "Do it", "met": True}], "reasoning": "Scripted."}
COMPLETION = {
    "choices": [{"message": {"content": json.dumps({**VERDICT, "verdict": "PASS"})}}],
    "usage": {"prompt_tokens": 400, "completion_tokens": 40},
}


class Judge(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps(COMPLETION).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def run_once(dataset: Path, base_url: str, concurrency: int) -> tuple[int, support.Usage]:
    with tempfile.TemporaryDirectory() as out:
        flags = ["--dataset", dataset, "--out", out, "--concurrency", str(concurrency)]
        flags += ["--agent", AGENT, "--judge-model", "scripted", "--base-url", base_url]
        usage = support.measure([*support.ENGINE, "webbench", "run", *flags], {"no_proxy": "*"})
        tasks, results = (
            [json.loads(line) for line in Path(out, name).read_bytes().splitlines()]
            for name in ("web-bench-tasks.jsonl", "web-bench-results.jsonl")
        )
    passed = [result["id"] for result in results if result["verdict"] == "PASS"]
    if sorted(passed) != sorted(task["id"] for task in tasks):
        sys.exit(f"{len(passed)} passes were recorded for {len(tasks)} tasks.")
    return len(tasks), usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data = os.environ.get("WTB_DATA")
    parser.add_argument(
        "--dataset",
        type=Path,
        default=data and Path(data, "webbenchfinal.csv"),
        required=not data,
        help="the tasks (default: $WTB_DATA/webbenchfinal.csv)",
    )
    support.add_repeat_option(parser)
    arguments = parser.parse_args()
    runs: dict[int, list[support.Usage]] = {1: [], 4: []}
    with ThreadingHTTPServer(("127.0.0.1", 0), Judge) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}/v1"
        for concurrency in support.alternating(list(runs), arguments.repeat):
            count, usage = run_once(arguments.dataset, base_url, concurrency)
            runs[concurrency].append(usage)
        server.shutdown()
    rows = []
    for concurrency, usages in runs.items():
        wall_s, cpu_s, peak_mb, _ = support.median_usage(usages)
        each_ms = [f"{1000 * seconds / count:.1f}" for seconds in (wall_s, cpu_s)]
        rows.append([str(concurrency), f"{count:,}", f"{wall_s:.1f}", *each_ms, f"{peak_mb:.0f}"])
    print(f"The target is under {TARGET_MS} ms a task.\n")
    header = "Concurrency", "Tasks", "Wall s", "Wall ms a task", "CPU ms a task", "Peak MB"
    support.print_table(header, rows)


if __name__ == "__main__":
    main()
