"""Which of an MCP server's tools a model is offered, and which URLs and files it may name.

A server's tools are known only by their names and schemas, so the rules go by the words in those.
"""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import anyio
from mcp import types

from wtb_async.webbench.agents.base import Attempt, as_text
from wtb_async.webbench.agents.model_loop import SHARED_ACTIONS
from wtb_async.webbench.folder import DOWNLOADS_FOLDER, plain_files, safe_path
from wtb_async.webbench.tasks.bounds import RefusedError

# Code could read any file and reach any site, and no rule about arguments would see it.
_CODE_TOOLS = {
    *("code", "eval", "evaluate", "exec", "execute", "install", "script", "shell", "unsafe"),
}
_CODE_ARGUMENTS = {"code", "command", "expression", "function", "javascript", "js", "script"}
_URL_ARGUMENTS = {"href", "uri", "url", "urls"}
_PATH_ARGUMENTS = {
    *("dir", "directory", "file", "filename", "filenames", "filepath", "files", "folder"),
    *("path", "paths"),
}
_OPENING_TOOLS = ("navigate", "goto", "open", "visit", "fetch")
PLAYWRIGHT_OUTPUT = ".playwright-mcp"
_SERVERS_OWN = re.compile(r"[a-z]+-[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9-]+Z\.\w+|.*\.crdownload")
_DOWNLOADING = re.compile(r"^- Downloading file ", re.MULTILINE)
_DOWNLOAD_TIMEOUT_S = 30
_LINKED_SNAPSHOT = re.compile(r"^- \[Snapshot\]\((.+\.yml)\)$", re.MULTILINE)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]

    @property
    def answers_dialogs(self) -> bool:
        return "dialog" in _words(self.name)

    def __str__(self) -> str:
        return (
            f"{self.description} `text` is its arguments, as JSON that fits {as_text(self.schema)}"
        )


def offered_tools(listed: Iterable[types.Tool]) -> dict[str, Tool]:
    """By the name under which the model knows each."""
    tools = {}
    for tool in listed:
        schema = {key: value for key, value in tool.input_schema.items() if key != "$schema"}
        properties = schema.get("properties", {})
        code = {name for name in properties if _words(name) & _CODE_ARGUMENTS}
        if _words(tool.name) & _CODE_TOOLS or code.intersection(schema.get("required", ())):
            continue
        schema["properties"] = {key: value for key, value in properties.items() if key not in code}
        description = " ".join((tool.description or "").split()).rstrip(".") + "."
        name = f"tool_{tool.name}" if tool.name in SHARED_ACTIONS else tool.name
        tools[name] = Tool(tool.name, description, schema)
    return tools


def opening_tool(tools: Iterable[Tool]) -> Tool | None:
    """The tool that goes to a URL and needs nothing else."""
    fit = [
        tool
        for tool in tools
        if "url" in tool.schema["properties"] and set(tool.schema.get("required", ())) <= {"url"}
    ]
    return next(
        (tool for word in _OPENING_TOOLS for tool in fit if word in _words(tool.name)), None
    )


class Workspace:
    """The server's working folder. It holds the task's files, and no path may lead out of it."""

    def __init__(self, folder: Path, attempt: Attempt) -> None:
        self._folder, self._attempt = folder.resolve(), attempt
        self._by_name = {path.name: self._folder / path.name for path in attempt.uploads}
        for path in attempt.uploads:
            shutil.copyfile(path, self._by_name[path.name])
        self._not_downloads = set(self._by_name.values())
        self._copies: dict[Path, Path] = {}  # of the downloads, in the attempt's folder
        self._announced = 0  # downloads that the server's replies have named

    def checked(self, value: Any, page_url: str, name: str = "") -> Any:
        """Arguments with their URLs and paths made whole. Raises RefusedError."""
        words = _words(name)
        if words & _CODE_ARGUMENTS:
            raise RefusedError("no code may be run")
        if isinstance(value, dict):
            return {key: self.checked(each, page_url, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self.checked(each, page_url, name) for each in value]
        if not (value and isinstance(value, str)):
            return value
        if words & _URL_ARGUMENTS:
            return self._attempt.bounds.follow(page_url, value)
        if words & _PATH_ARGUMENTS:
            return str(self._path(value))
        # Under any other name, a file of this machine is refused too.
        spelt = os.path.expanduser(value.strip())  # noqa: PTH111
        if os.path.isfile(self._folder / spelt):  # noqa: PTH113
            self._path(spelt)
        if spelt.lower().startswith("file:/"):
            raise RefusedError("that URL is not on the task's site")
        return value

    def _path(self, value: str) -> Path:
        path = self._by_name.get(value) or self._inside(value)
        if path is None:
            offered = ", ".join(self._by_name) or "there are none"
            raise RefusedError(f"only this task's files may be named: {offered}")
        if not os.path.exists(path):  # noqa: PTH110
            self._not_downloads.add(path)  # the model is about to write it
        return path

    def _inside(self, value: str) -> Path | None:
        try:
            path = (self._folder / value).resolve()
        except (OSError, ValueError):
            return None
        return path if path.is_relative_to(self._folder) else None

    def with_snapshot(self, reply: str) -> str:
        """Playwright MCP only links to the page after an action. An agent would read that file."""

        def inlined(link: re.Match[str]) -> str:
            path = self._inside(link[1])
            if path and _SERVERS_OWN.fullmatch(path.name) and path.is_file():
                return f"```yaml\n{path.read_text('utf-8', 'replace')}\n```"
            return link[0]

        return _LINKED_SNAPSHOT.sub(inlined, reply, count=1)

    async def await_downloads(self, reply: str) -> None:
        """A server replies while a download is under way, and the task may end with that reply."""
        self._announced += len(_DOWNLOADING.findall(reply))
        unfinished = self._folder / DOWNLOADS_FOLDER
        with anyio.move_on_after(_DOWNLOAD_TIMEOUT_S):
            while len(self._downloads()) < self._announced or any(unfinished.glob("*.crdownload")):
                await anyio.sleep(0.05)
        self._announced = min(self._announced, len(self._downloads()))

    def collect_downloads(self) -> list[str]:
        """Copy the files that are new or have grown to the attempt, and say so."""
        notes = []
        for path in self._downloads():
            kept = self._copies.get(path)
            if kept and kept.stat().st_size == path.stat().st_size:
                continue
            self._attempt.downloads.mkdir(exist_ok=True)
            kept = self._copies[path] = kept or safe_path(self._attempt.downloads, path.name)
            shutil.copyfile(path, kept)
            self._by_name.setdefault(kept.name, path)
            notes.append(f"Downloaded {kept.name}, {kept.stat().st_size:,} bytes")
        return notes

    def _downloads(self) -> list[Path]:
        return [
            path
            for folder in ("", DOWNLOADS_FOLDER, PLAYWRIGHT_OUTPUT)
            for path in plain_files(self._folder / folder)
            if path not in self._not_downloads and not _SERVERS_OWN.fullmatch(path.name)
        ]
