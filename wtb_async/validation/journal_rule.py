"""The rule `journal`: a result file says what its run measured."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec

from wtb_async.records.result import Row
from wtb_async.reports.result_file import result_head
from wtb_async.reports.wording import counted
from wtb_async.sources.urls import quoted
from wtb_async.validation.outcome import Outcome, Tally, failed, passed
from wtb_async.validation.run_facts import RunFacts

REBUILD = "Rebuild the result file with `wtb-async report`."


def agreement(sections: Mapping[str, Any], rows: Sequence[Row], run: RunFacts) -> Outcome:
    """Reads `run` to its end, and adds the sites that the file leaves out to its `dropped`."""
    stated = {row.url: row for row in rows}
    differences, absent = Tally(), []
    for difference in _head_differences(sections, run):
        differences.add(difference)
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
    changes = (
        f"{key} {_shown(getattr(row, key))}, not {_shown(value)}"
        for key, value in msgspec.structs.asdict(measured).items()
        if getattr(row, key) != value
    )
    return f"{quoted(row.url)} has {' and '.join(changes)}"


def _shown(value: object) -> str:
    return quoted(value) if isinstance(value, str) else msgspec.json.encode(value).decode()[:100]


def _predates(published: str | None, moment: datetime | None) -> bool:
    if published is None or moment is None:
        return False
    try:
        # `published` has no fraction of a second.
        return moment - datetime.fromisoformat(published.upper()) >= timedelta(seconds=1)
    except ValueError:
        return False  # the rule `freshness` reports it
