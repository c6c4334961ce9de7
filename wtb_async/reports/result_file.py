"""`result-TOOL.json`: writing ours a row at a time, and reading anyone's."""

import codecs
import json
import math
from array import array
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import orjson

from wtb_async.errors import InputError
from wtb_async.records.result import PROTOCOL_VERSION, CategorySummary, Row, Summary
from wtb_async.records.run import Identity, Run, Tool
from wtb_async.records.session import Category, Session
from wtb_async.records.settings import USER_AGENT
from wtb_async.reports.bootstrap import median
from wtb_async.runtime.text_files import read_text
from wtb_async.sources.lists.json_text import without_repeats

UNKNOWN = "unknown"
_MAX_BYTES = 512 * 2**20
_HEAD_BYTES = 2**16
_ROWS = b',\n  "results": ['


class _Head(msgspec.Struct):
    tool: Identity


def result_path(folder: Path, tool: Tool) -> Path:
    return folder / f"result-{tool.key}.json"


def as_filled_in(folder: Path, tool: Tool) -> Tool:
    """With what the run did not know of it, and its user has since written into the result file."""
    try:
        with result_path(folder, tool).open("rb") as file:
            data = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
            # The rows are left unread, unless an editor has moved the tool behind them.
            head, rows, _ = data.partition(_ROWS)
            data = head + b"}" if rows and b'"tool"' in head else data + file.read()
        stated = msgspec.json.decode(data, type=_Head).tool
    except (OSError, ValueError, RecursionError):
        return tool
    known = {key: value for key, value in msgspec.structs.asdict(tool.identity).items() if value}
    return msgspec.structs.replace(tool, identity=msgspec.structs.replace(stated, **known))


def to_row(session: Session) -> Row:
    url, category, ratio = session.url, str(session.category), session.ratio
    if ratio is None:
        assert session.failure
        return Row(url, category, None, None, None, "failure", session.failure.published_reason)
    return Row(url, category, session.html_tokens, session.tool_tokens, round(ratio, 1), "success")


def result_head(run: Run, tool: Tool) -> dict[str, object]:
    """Everything that comes before `results`."""
    timeout_ms = round(run.settings.timeout * 1000)
    identity = msgspec.structs.asdict(tool.identity)
    return {
        "protocol_version": PROTOCOL_VERSION,
        "published": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "tool": {key: value or UNKNOWN for key, value in identity.items()},
        "baseline": {"method": "curl -sL", "user_agent": USER_AGENT, "timeout_ms": timeout_ms},
        "tokenizer": {
            "library": "tokenizers" if run.tokenizer_sha256 else "tiktoken",
            "model": run.encoding_name,
        },
        "environment": {"platform": run.platform, "timeout_ms": timeout_ms},
    }


class Summariser:
    """The protocol's summary figures. Every success counts, and rounding comes last."""

    def __init__(self) -> None:
        self._ratios: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._attempted = 0
        self._peak_ratio = -math.inf
        self._peak_url: str | None = None

    def add(self, row: Row) -> None:
        self._attempted += 1
        if row.status == "success" and row.html_tokens is not None and row.tool_tokens:
            ratio = row.html_tokens / row.tool_tokens
            self._ratios[row.category].append(ratio)
            if ratio > self._peak_ratio:
                self._peak_ratio, self._peak_url = ratio, row.url

    def summary(self) -> Summary:
        ratios = self._ratios
        every = sum(ratios.values(), array("d"))
        names = [name for name in dict.fromkeys([*map(str, Category), *ratios]) if name in ratios]
        return Summary(
            sites_attempted=self._attempted,
            sites_succeeded=len(every),
            sites_failed=self._attempted - len(every),
            avg_ratio=_rounded_mean(every) if every else None,
            median_ratio=round(median(every).value, 1) if every else None,
            peak_ratio=round(self._peak_ratio, 1) if every else None,
            peak_url=self._peak_url,
            by_category={
                name: CategorySummary(len(ratios[name]), _rounded_mean(ratios[name]))
                for name in names
            },
        )


def summarise(rows: Iterable[Row]) -> Summary:
    summariser = Summariser()
    for row in rows:
        summariser.add(row)
    return summariser.summary()


def _rounded_mean(ratios: "array[float]") -> float:
    return round(math.fsum(ratios) / len(ratios), 1)


class ResultWriter:
    def __init__(self, stream: BinaryIO, run: Run, tool: Tool) -> None:
        self._stream = stream
        self._summariser = Summariser()
        self._separator = b"\n    "
        stream.write(_indented(result_head(run, tool), 0).removesuffix(b"\n}"))
        stream.write(_ROWS)

    def add(self, session: Session) -> None:
        row = to_row(session)
        self._summariser.add(row)
        self._stream.write(self._separator + _indented(row, 4))
        self._separator = b",\n    "

    def finish(self) -> Summary:
        summary = self._summariser.summary()
        self._stream.write(b'\n  ],\n  "summary": ' + _indented(summary, 2) + b"\n}\n")
        return summary


def _indented(value: object, spaces: int) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)).replace(b"\n", b"\n" + b" " * spaces)


def read_result(path: Path) -> tuple[str, Any]:
    """The file's text and its value, if it is JSON that has only one meaning."""
    text = read_text(path, max_bytes=_MAX_BYTES)
    try:
        # orjson refuses NaN, infinities and half surrogates; only json can see a repeated key.
        orjson.loads(text)
        return text, json.loads(text, object_pairs_hook=without_repeats)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a result file") from None
    except orjson.JSONDecodeError as error:
        not_a_number = text.startswith(("NaN", "Infinity", "-Infinity"), error.pos)
        hint = "; JSON has no NaN or Infinity, so write null" if not_a_number else ""
        raise InputError(f"{path} is not valid JSON: {error}{hint}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def is_bare_list(document: Any) -> bool:
    """Whether it is what the protocol's own harness writes: rows, with nothing around them."""
    return isinstance(document, list) and any(
        isinstance(row, dict) and "html_tokens" in row for row in document
    )
