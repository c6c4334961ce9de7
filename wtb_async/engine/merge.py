"""Joining the journals and archives of shards into one run."""

import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

import msgspec

from wtb_async.engine import shared_pages
from wtb_async.engine.run_folder import check_archive, differences, refuse_used_folder, setup_of
from wtb_async.errors import InputError
from wtb_async.records.run import Run
from wtb_async.store.evidence import read_marked, write_marked
from wtb_async.store.files import (
    ARCHIVE_FILE,
    PLAN_FILE,
    SESSIONS_FILE,
    exclusive,
    replacing,
)
from wtb_async.store.journal import Journal, encode_session
from wtb_async.store.manifest import shard_number, write_manifest


def merge(folders: Sequence[Path], out: Path, notify: Callable[[str], None]) -> Journal:
    """The inputs are only read. With shards missing, the merged run is an unfinished one."""
    journals = [Journal(folder) for folder in folders]
    _check_alike(journals)
    _check_disjoint(journals)
    with exclusive(out):
        refuse_used_folder(out, journals[0].run)
        if journals[0].run.settings.archive:
            _join_archives(journals, out / ARCHIVE_FILE)
        with replacing(out / PLAN_FILE) as stream, (folders[0] / PLAN_FILE).open("rb") as plan:
            shutil.copyfileobj(plan, stream)
        with replacing(out / SESSIONS_FILE) as stream:
            for journal in journals:
                stream.writelines(map(encode_session, journal.attempts()))
        write_manifest(out, _joined([journal.run for journal in journals]))
        merged = shared_pages.failed(Journal(out))
        write_marked(merged, read_marked(merged, folders))
    if not merged.finished:
        _name_gaps(journals, merged, notify)
    return merged


def _check_alike(journals: Sequence[Journal]) -> None:
    for first, other in combinations(journals, 2):  # each may have loaded code of its own
        changes = differences(setup_of(first.run), setup_of(other.run))
        if first.run.sites_sha256 != other.run.sites_sha256:
            changes.append("the site list differs")
        if len({max(each.measures_versions, default=0) for each in (first, other)} - {0}) > 1:
            changes.append("the versions of the measures differ, so `rescore` the older one")
        if changes:
            pair = f"{first.folder} and {other.folder}"
            raise InputError(f"{pair} were not measured alike: {'; '.join(changes)}")
    shards = [(journal.folder, journal.run.shard) for journal in journals if journal.run.shard]
    if len({(shard.count, shard.by_domain) for _, shard in shards}) > 1:
        raise InputError(
            "The list was split in different ways. Every shard needs the same N in --shard I/N, "
            "and either all or none must have --per-host 0."
        )
    for shard, times in Counter(shard for _, shard in shards).items():
        if times > 1:
            places = " and ".join(str(folder) for folder, each in shards if each == shard)
            raise InputError(f"Shard {shard.number}/{shard.count} is given twice: {places}")


def _check_disjoint(journals: Sequence[Journal]) -> None:
    """Two measurements of a site would let the order of the arguments pick the better one."""
    for tool in journals[0].run.tools:
        taken = bytearray(journals[0].run.site_count)
        for journal in journals:
            for session in journal.sessions(tool.key):
                if taken[session.index]:
                    raise InputError(f"{journal.folder} measures {session.url} a second time")
                taken[session.index] = True


def _join_archives(journals: Sequence[Journal], path: Path) -> None:
    from wtb_async.store.archive import copy_archive

    with replacing(path) as stream:
        for journal in journals:
            check_archive(journal)
            if (source := journal.folder / ARCHIVE_FILE).exists():
                copy_archive(source, stream)


def _joined(runs: Sequence[Run]) -> Run:
    def distinct(values: list[str]) -> str:
        return ", ".join(dict.fromkeys(part for value in values for part in value.split(", ")))

    code = {tool.key: tool.code for tool in runs[0].tools}
    for tool in (tool for run in runs for tool in run.tools):
        code[tool.key].update(tool.code)
    return msgspec.structs.replace(
        runs[0],
        created_at=min(run.created_at for run in runs),
        settings=msgspec.structs.replace(runs[0].settings, shard=None),
        format=max(run.format for run in runs),
        rescored_with=next((run.rescored_with for run in runs if run.rescored_with), None),
        shard=None,
        demo=any(run.demo for run in runs),
        platform=distinct([run.platform for run in runs]),
        versions={
            name: distinct([run.versions.get(name, version) for run in runs])
            for name, version in runs[0].versions.items()
        },
        counter_fault=next((run.counter_fault for run in runs if run.counter_fault), None),
        sittings=[sitting for run in runs for sitting in run.sittings],
    )


def _name_gaps(journals: Sequence[Journal], merged: Journal, notify: Callable[[str], None]) -> None:
    shards = [journal.run.shard for journal in journals if journal.run.shard]
    if not shards:
        return
    keys = [tool.key for tool in merged.run.tools]
    gaps = {
        shard_number(site.url, shards[0])
        for index, site in merged.sites()
        if any(merged.next_attempt(key, index, retry_failed=False) for key in keys)
    }
    given = {shard.number for shard in shards}
    for label, numbers in (("Missing", gaps - given), ("Unfinished", gaps & given)):
        if numbers:
            notify(
                f"{label} shards: " + ", ".join(f"{n}/{shards[0].count}" for n in sorted(numbers))
            )
