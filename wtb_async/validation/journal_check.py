"""Whether a result file says what its run's journal does, for `validate` and `verify`."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Any

import msgspec
import orjson

from wtb_async.records.result import Row
from wtb_async.reports.result_file import as_filled_in, result_head, result_path, summarise
from wtb_async.reports.wording import counted
from wtb_async.runtime.secrets import redact
from wtb_async.sources.urls import quoted
from wtb_async.validation.facts import RunFacts
from wtb_async.validation.findings import Examples, Finding, failed, passed

REBUILD = "Rebuild the result file with `wtb-async report`."


def agreement(sections: Mapping[str, Any], rows: Sequence[Row], run: RunFacts) -> Finding:
    """The rule `journal`. Reads `run` to its end, and adds the absent sites to its `dropped`."""
    stated = {row.url: row for row in rows}
    differences, absent = Examples(_head_differences(sections, run)), []
    for measured in run.rows():
        row = stated.pop(measured.url, None)
        if row is None:
            absent.append(measured.url)
        elif row != measured:
            differences.add(_row_difference(row, measured))
    for url in stated:
        differences.add(f"{quoted(url)} is not in the journal")
    if (absent or differences) and _predates(sections.get("published"), run.last_started_at):
        found = counted(len(absent) + differences.count, "difference")
        return failed(f"The file is stale: the run went on after it was written ({found})", REBUILD)
    for url in absent:
        run.dropped.add(quoted(url))
    if differences:
        found = counted(differences.count, "difference")
        return failed(f"{found} from the journal: {differences}", REBUILD)
    return passed(f"The settings and {counted(len(rows), 'row')} are as in the journal")


def every_difference(run: RunFacts) -> Iterator[str]:
    """For `verify`, which allows no edit but the date and the unknown. Reads `run` to its end."""
    rows = list(run.rows())
    for session in run.unplanned:
        yield f"{session.url} ({run.tool.key}): not site {session.index} of the plan"
    path = result_path(run.journal.folder, run.tool)
    if not (run.journal.has_finished(run.tool.key) or path.exists()):
        return
    try:
        stated = orjson.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        yield f"{path.name} cannot be read ({error}); `wtb-async report` rebuilds it"
        return
    tool = as_filled_in(run.journal.folder, run.tool)
    due = result_head(run.journal.run, tool) | {"results": rows, "summary": summarise(rows)}
    if isinstance(stated, dict):
        due["published"] = stated.get("published")
    for place, found, wanted in _unequal("", stated, msgspec.to_builtins(due)):
        is_now, should_be = (redact(repr(each))[:200] for each in (found, wanted))
        yield f"{path.name}: {place or 'the file'} is {is_now}, and should be {should_be}"


def _unequal(place: str, found: Any, wanted: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in wanted | found:
            yield from _unequal(f"{place}.{key}".lstrip("."), found.get(key), wanted.get(key))
    elif isinstance(found, list) and isinstance(wanted, list):
        for number, (one, other) in enumerate(zip_longest(found, wanted)):
            yield from _unequal(f"{place}[{other['url'] if other else number}]", one, other)
    elif found != wanted:
        yield place, found, wanted


def _head_differences(sections: Mapping[str, Any], run: RunFacts) -> Iterator[str]:
    identity = msgspec.structs.asdict(run.tool.identity)
    # What the run did not know about its tool may be filled in afterwards.
    known = {key: value for key, value in identity.items() if value}
    for section, fields in (result_head(run.journal.run, run.tool) | {"tool": known}).items():
        if isinstance(fields, dict) and section in sections:
            for key, value in fields.items():
                if (found := sections[section].get(key)) != value:
                    yield f"{section}.{key} is {_shown(found)}, not {_shown(value)}"


def _row_difference(row: Row, measured: Row) -> str:
    unequal = _unequal("", msgspec.structs.asdict(row), msgspec.structs.asdict(measured))
    changes = (f"{key} {_shown(found)}, not {_shown(wanted)}" for key, found, wanted in unequal)
    return f"{quoted(row.url)} has {' and '.join(changes)}"


def _shown(value: object) -> str:
    if isinstance(value, str):
        return quoted(value)
    return redact(msgspec.json.encode(value).decode())[:100]


def _predates(published: str | None, moment: datetime | None) -> bool:
    if published is None or moment is None:
        return False
    try:
        # `published` has no fraction of a second.
        return moment - datetime.fromisoformat(published.upper()) >= timedelta(seconds=1)
    except ValueError:
        return False  # the rule `freshness` reports it
