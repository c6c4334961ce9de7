"""A scripted model endpoint, and running `webbench` as a user does."""

import csv
import json
import os
import shlex
import sys
from pathlib import Path

import msgspec

from tests.support.runs import cli, start_cli
from wtb_async.webbench.judging.labels import read_labels
from wtb_async.webbench.records import SCORES, Result, Tokens

KEY = "sk-test-0123456789abcdef"
JSON = {"Content-Type": "application/json"}


def accept_posts(site):
    handler = site.RequestHandlerClass
    site.RequestHandlerClass = type("Posting", (handler,), {"do_POST": handler.do_GET})


def posted(handler):
    return handler.rfile.read(int(handler.headers.get("Content-Length", 0)))


def verdict(name, blocker=None, met=None, reasoning="As the trace shows."):
    met = met or {"PASS": [True], "PARTIAL": [True, False], "FAIL": [False]}[name]
    requirements = [{"requirement": "Do it", "evidence": "", "met": each} for each in met]
    return {
        "requirements": requirements,
        "reasoning": reasoning,
        "blocker": blocker,
        "verdict": name,
    }


def step(action, target="", text=""):
    return {"note": "", "action": action, "target": target, "text": text}


class ScriptedModel:
    """Chat completions from `agent` and `judge`, which are functions of the user's message.

    They return the reply's JSON or text, or a (status, headers, body) of their own.
    """

    def __init__(self, site):
        self.url = site.url("/v1")
        self.calls, self.key = [], KEY
        self.usage = {"prompt_tokens": 100, "completion_tokens": 10}
        self.agent = lambda _: step("answer", text="Done.")
        self.judge = lambda _: verdict("PASS")
        self.refuse = lambda _request: None
        accept_posts(site)
        site.routes["/v1/chat/completions"] = self._complete

    def asked(self, role):
        return [message for called, message, _ in self.calls if called == role]

    def _complete(self, handler):
        request = json.loads(posted(handler))
        if (given := handler.headers.get("Authorization")) != f"Bearer {self.key}":
            return 401, JSON, json.dumps({"error": {"message": f"Incorrect API key: {given}"}})
        if refusal := self.refuse(request):
            return refusal
        content = request["messages"][-1]["content"]
        if isinstance(content, list):  # text, and then pictures
            content = content[0]["text"]
        reply = {"ready": True}
        if content.startswith("{"):
            message = json.loads(content)
            role = "judge" if "trace" in message else "agent"
            self.calls.append((role, message, request))
            reply = getattr(self, role)(message)
        if isinstance(reply, tuple):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return 200, JSON, json.dumps({"choices": [choice], "usage": self.usage})


class Bench:
    """A working folder, and an environment in which the default endpoint is the scripted one."""

    def __init__(self, folder, base_url):
        self.folder = folder
        self.env = {**os.environ, "OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": base_url}

    def load(self, *tasks):
        """Each task is (url, category, text). Its id is its place, from 0."""
        with (self.folder / "tasks.csv").open("w", newline="", encoding="utf-8") as stream:
            rows = [(number, *task) for number, task in enumerate(tasks)]
            csv.writer(stream).writerows([("ID", "Starting URL", "Category", "Task"), *rows])
        self("load", "--dataset", "tasks.csv")

    def __call__(self, *arguments, status=0):
        done = cli("webbench", *arguments, cwd=self.folder, env=self.env)
        assert done.returncode == status, done.stderr
        return done

    def start(self, *arguments):
        return start_cli("webbench", *arguments, cwd=self.folder, env=self.env)

    def lines(self, name="web-bench-results.jsonl"):
        path = self.folder / name
        whole = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in whole]

    def outcomes(self):
        return {line["id"]: (line["verdict"], line["error"]) for line in self.lines()}

    def attempt(self, name):
        return self.folder / "web-bench-traces" / name

    def trace(self, name):
        return json.loads((self.attempt(name) / "trace.json").read_text("utf-8"))

    @property
    def report(self):
        return (self.folder / "web-bench-report.md").read_text("utf-8").replace("\\", "")

    def written(self):
        return b"".join(
            path.name.encode() + path.read_bytes()
            for top in self.folder.glob("web-bench-*")
            for path in (top, *top.rglob("*"))
            if path.is_file()
        )


def python_agent(code="trace['extracted_data'] = 'Done.'"):
    """An `--agent` value whose code finds `task` and fills `trace`."""
    program = f"import json, os, sys, time\ntask = json.load(sys.stdin)\ntrace = {{}}\n{code}\n"
    return "cmd:" + shlex.join([sys.executable, "-S", "-c", program + "print(json.dumps(trace))"])


def line(task_id, name, repeat=1, **fields):
    """A result of ours, with the verdict `name`."""
    usual = {
        "url": "https://shop.example/",
        "category": "READ",
        "task": f"Look at shelf {task_id}.",
        "duration_ms": 1000,
        "tokens_used": Tokens(120_000, 11_000),
        "agent_tokens": Tokens(100_000, 10_000),
        "format": 1,
        "agent": "browser",
        "model": "actor",
        "judge_model": "critic",
        "trace": f"{task_id}.{repeat}",
    }
    return Result(id=task_id, verdict=name, score=SCORES[name], repeat=repeat, **usual | fields)


def write_results(folder, lines):
    folder.mkdir(exist_ok=True)
    (folder / "web-bench-results.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))
    return folder


def imported_verdicts(folder):
    return {name: label.verdict for name, label in read_labels(folder).items()}


def sample(name):
    return Path(__file__).with_name("samples") / name
