"""Starting a run's folder, or checking that a resumed run measures what it began to."""

import dataclasses
import hashlib
import os
import platform
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from wtb_async import __version__
from wtb_async.drivers import loaded_code
from wtb_async.drivers.specs import must_be_repeated, storable
from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.run import Run, Tool
from wtb_async.records.session import JOURNAL_FORMAT, RENDERING, Site
from wtb_async.records.settings import MEASUREMENT_FIELDS, Settings
from wtb_async.runtime.secrets import redact
from wtb_async.sources.urls import has_scheme
from wtb_async.store.files import (
    ARCHIVE_FILE,
    EVIDENCE_FILE,
    PLAN_FILE,
    RUN_FILE,
    SESSIONS_FILE,
    refuse_foreign,
    replacing,
)
from wtb_async.store.journal import Journal
from wtb_async.store.manifest import digest_plan, parse_shard, read_manifest, write_manifest
from wtb_async.tokens import hugging_face, is_hugging_face

if TYPE_CHECKING:
    from wtb_async.store.archive import ArchiveIndex

_RUN_SIGN = b'"created_at":'
_NO_SCRIPTS = "The tool read the HTML that a run had archived, without its scripts and styles."
_RENDERED_WITHOUT = "Chromium rendered the HTML that a run had archived, with no scripts or styles."
_LIBRARIES = ("tiktoken", "w3lib")
# These describe one start of the engine, so a resumed run does not inherit them.
_NOT_INHERITED = ("sites", "tools", "out", "resume", "retry_failed", "cluster", "counter")


@dataclass(frozen=True)
class Setup:
    """All that decides a session's numbers, apart from the site."""

    settings: Settings
    tools: Sequence[Tool]
    replay_sha256: str | None
    tokenizer_sha256: str | None = None
    truth_sha256: str | None = None
    unused_labels: Sequence[str] = ()  # whole only once the sites have been listed
    html_only: bool = False  # the replayed pages are from a run's own archive
    renders_anew: bool = False  # a browser makes the references, and no archive has them


def check_combination(settings: Settings) -> None:
    if settings.retry_failed and not settings.resume:
        raise InputError("--retry-failed goes with --resume")
    if settings.baseline == "curl" and not shutil.which("curl"):
        raise InputError("--baseline curl needs the program curl on PATH")
    if settings.replay and (settings.cluster or settings.respect_robots):
        raise InputError("--replay visits no site, so it takes no --cluster or --respect-robots")
    if settings.replay and settings.archive and settings.out:
        written = Path(settings.out, ARCHIVE_FILE)
        if written.resolve() == Path(settings.replay).resolve():
            raise InputError("--archive would write to the file being replayed; change --out")


def library_versions(encoding: str) -> dict[str, str]:
    """The releases that decide what is counted, and how."""
    versions = {"wtb-async": __version__} | {name: metadata.version(name) for name in _LIBRARIES}
    if is_hugging_face(encoding):
        versions["tokenizers"] = hugging_face.library_version()
    return versions


def tokenizer_sha256(encoding: str) -> str | None:
    """The digest of the file that `choose_counter` has read for this encoding, if there is one."""
    return hugging_face.sha256_of(encoding) if is_hugging_face(encoding) else None


def new_folder() -> Path:
    stem = Path("wtb-runs", f"{datetime.now():%Y-%m-%d-%H%M%S}")
    folder, number = stem, 1
    while folder.exists():
        number += 1
        folder = stem.with_name(f"{stem.name}-{number}")
    return folder


def earlier_run(folder: Path, *, resume: bool) -> Run | None:
    """The run to go on with. Refuses to start afresh over sessions that are already there."""
    refuse_foreign(folder / RUN_FILE, _RUN_SIGN)
    if not _has_content(folder / RUN_FILE):
        return None
    has_sessions = _has_content(folder / SESSIONS_FILE)
    if has_sessions and not resume:
        raise InputError(
            f"{folder} already holds a journal. Add --resume to go on with it, "
            "or choose another --out."
        )
    return (
        read_manifest(folder)
        if resume and (has_sessions or (folder / PLAN_FILE).exists())
        else None
    )


def refuse_foreign_files(folder: Path, settings: Settings, tools: Sequence[Tool]) -> None:
    """Of the files that a run writes, only those of a run in the same folder may be replaced."""
    from wtb_async.reports.publish import outputs

    earlier = read_manifest(folder) if _has_content(folder / RUN_FILE) else None
    ours = outputs(folder, earlier.tools) if earlier else {}
    for path in outputs(folder, tools):
        refuse_foreign(path, ours.get(path))
    refuse_foreign(folder / EVIDENCE_FILE, b'{"index":' if earlier else None)
    if not earlier:
        for name in (PLAN_FILE, SESSIONS_FILE):
            refuse_foreign(folder / name)
    if settings.archive and not (earlier and earlier.settings.archive):
        refuse_foreign(folder / ARCHIVE_FILE)


def refuse_used_folder(out: Path, run: Run) -> None:
    """For a command that makes a new run out of others."""
    refuse_foreign(out / RUN_FILE, _RUN_SIGN)
    if _has_content(out / RUN_FILE):
        raise InputError(f"{out} already holds a journal. Choose another --out.")
    refuse_foreign_files(out, run.settings, run.tools)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def inherit(run: Run, given: Mapping[str, Any]) -> dict[str, Any]:
    """A resumed run keeps each setting that is not given again."""
    kept = msgspec.structs.asdict(run.settings)
    reasons = filter(None, map(must_be_repeated, kept["tool"]))
    if "tool" not in given and (reason := next(reasons, None)):
        raise InputError(f"Give the same --tool options again: {reason}.")
    settings = {key: value for key, value in kept.items() if key not in _NOT_INHERITED}
    return settings | dict(given) | ({"counter": "tiktoken"} if run.counter_fault else {})


def start_run(folder: Path, setup: Setup, sites: Iterable[Site], *, demo: bool) -> None:
    settings = setup.settings
    shard = parse_shard(settings.shard, by_domain=settings.per_host > 0) if settings.shard else None
    with replacing(folder / PLAN_FILE) as stream:
        site_count, sites_sha256 = digest_plan(sites, stream)
        # The plan comes last, so that a kill leaves none with another run, or with no run.
        (folder / PLAN_FILE).unlink(missing_ok=True)
        run = Run(
            created_at=datetime.now(UTC),
            settings=_storable(settings),
            tools=_without_scripts(setup.tools, setup) if setup.html_only else list(setup.tools),
            site_count=site_count,
            sites_sha256=sites_sha256,
            site_file_sha256=site_file_digest(settings),
            shard=shard,
            replay_sha256=setup.replay_sha256,
            tokenizer_sha256=setup.tokenizer_sha256,
            truth_sha256=setup.truth_sha256,
            unused_labels=list(setup.unused_labels),
            demo=demo,
            platform=f"{platform.system()} {platform.machine()}",
            versions=library_versions(settings.encoding)
            | {"aiohttp": metadata.version("aiohttp"), "python": platform.python_version()},
        )
        write_manifest(folder, run)


def site_file_digest(settings: Settings) -> str | None:
    if not (settings.sites and os.path.isfile(settings.sites)):  # noqa: PTH113
        return None
    with suppress(OSError), Path(settings.sites).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def resume_run(
    folder: Path, run: Run, setup: Setup, sites: Iterable[Site] | None
) -> "ArchiveIndex | None":
    """A tool that is not given is left as it is, and a new one joins the run."""
    settings, journal = setup.settings, Journal(folder)
    recorded = {tool.key: tool.code for tool in run.tools}
    new = [tool for tool in setup.tools if tool.key not in recorded]
    if not journal.finished or settings.retry_failed or new:
        _refuse_other_measures(journal)
    for tool in setup.tools:  # a function has yet to make its late imports
        tool.code.update(loaded_code.as_it_is_now(recorded.get(tool.key, {}).keys() - tool.code))
    given = {tool.key for tool in setup.tools}
    tools = [*(tool for tool in run.tools if tool.key in given), *new]
    changes = differences(dataclasses.replace(setup_of(run), tools=tools), setup)
    if sites is not None and digest_plan(sites)[1] != run.sites_sha256:
        changes.append("the site list differs")
    if settings.shard != run.settings.shard:
        changes.append(f"--shard was {run.settings.shard}, and is now {settings.shard}")
    if changes:
        raise InputError(
            f"Cannot resume with settings that would alter the numbers: {'; '.join(changes)}. "
            "Restore them, or choose another --out."
        )
    archive, before = check_archive(journal) if settings.archive else None, msgspec.json.encode(run)
    if new:
        _add_tools(journal, run, setup, new)
    run.settings = msgspec.structs.replace(
        run.settings, price=settings.price, purpose=settings.purpose
    )
    if msgspec.json.encode(run) != before:
        write_manifest(folder, run)
    return archive


def _add_tools(journal: Journal, run: Run, setup: Setup, new: list[Tool]) -> None:
    settings = setup.settings
    if not settings.replay:
        names = ", ".join(tool.key for tool in new)
        if not settings.archive:
            raise InputError(
                f"Cannot add {names}: the tools were {', '.join(t.key for t in run.tools)}, and "
                "without --archive or --replay their pages are gone. Choose another --out."
            )
        if not journal.has_finished(run.tools[0].key):
            raise InputError(f"Cannot add {names} yet: first finish the run with --resume alone.")
        new = [msgspec.structs.replace(tool, on_archive=True) for tool in new]
    specs = [storable(spec) for spec in settings.tool]
    added = (Counter(specs) - Counter(run.settings.tool)).elements()
    run.settings = msgspec.structs.replace(run.settings, tool=(*run.settings.tool, *added))
    run.tools += _without_scripts(new, setup) if setup.html_only or not settings.replay else new
    run.format = JOURNAL_FORMAT


def _without_scripts(tools: Sequence[Tool], setup: Setup) -> list[Tool]:
    """Each with what it means for its result that the pages are from a run's own archive."""
    of_all = [_RENDERED_WITHOUT] * (setup.html_only and setup.renders_anew)
    return [
        msgspec.structs.replace(
            tool, deviations=(*tool.deviations, *[_NO_SCRIPTS] * tool.fetches, *of_all)
        )
        for tool in tools
    ]


def _refuse_other_measures(journal: Journal) -> None:
    """Scores of two versions cannot be ranked together."""
    if other := journal.measures_versions - {MEASURES_VERSION}:
        remedy = (
            f"Run `wtb-async rescore {journal.folder} --out NEW`, and resume NEW"
            if journal.run.settings.archive
            else "Finish it with the release that began it, or start again in another --out"
        )
        raise InputError(
            f"Cannot resume: {journal.folder} was scored by version {min(other)} of the measures, "
            f"and this release has version {MEASURES_VERSION}. {remedy}. "
            "`wtb-async report` still reads it."
        )


def check_archive(journal: Journal) -> "ArchiveIndex":
    """Refuse to build on an archive that lacks a record which its journal cites."""
    from wtb_async.store.archive import ArchiveIndex

    path = journal.folder / ARCHIVE_FILE
    index = ArchiveIndex(path)
    for session in journal.attempts():
        for tool, sha256 in (
            (None, session.html_sha256),
            (session.tool, session.output_sha256),
            (RENDERING, session.rendered_sha256),
        ):
            if sha256 and index.offset_of(session.url, tool, sha256) is None:
                state = "has been cut short or changed" if path.exists() else "is missing"
                raise InputError(
                    f"{path} {state}: the journal cites a record of {session.url} that is not "
                    "there. Restore the file, or measure again into another --out."
                )
    return index


def setup_of(run: Run) -> Setup:
    return Setup(run.settings, run.tools, run.replay_sha256, run.tokenizer_sha256, run.truth_sha256)


def differences(first: Setup, second: Setup) -> list[str]:
    """In words, each way in which the second would measure differently from the first."""
    # A tokenizer's file may move, so two of them are compared by content.
    by_content = first.tokenizer_sha256 and second.tokenizer_sha256
    changes = [
        f"--{name.replace('_', '-')} was {before}, and is now {after}"
        for name in MEASUREMENT_FIELDS
        if (before := getattr(first.settings, name)) != (after := getattr(second.settings, name))
        and not (by_content and name == "encoding")
    ]
    if by_content and first.tokenizer_sha256 != second.tokenizer_sha256:
        changes.append(f"the tokenizer {second.settings.encoding} is not the one used before")
    if first.replay_sha256 != second.replay_sha256:
        changes.append("the replayed archive differs")
    if first.truth_sha256 != second.truth_sha256:
        changes.append("the labels of --truth differ")
    old, new = ({tool.key: tool for tool in setup.tools} for setup in (first, second))
    if old.keys() != new.keys():
        changes.append(f"the tools were {', '.join(old)}, and are now {', '.join(new)}")
    for key in old.keys() & new.keys():
        before, after = old[key].identity.version, new[key].identity.version
        if before != after:
            changes.append(f"{key} was version {before}, and is now {after}")
        elif names := loaded_code.changed(old[key].code, new[key].code):
            changes.append(f"the code, command or options of {key} differ ({names})")
        elif old[key].fingerprint != new[key].fingerprint:
            changes.append(f"the code, command or options of {key} differ")
    return changes


def _storable(settings: Settings) -> Settings:
    """The settings less the commands and tool tables, either of which may hold a secret."""
    specs = map(storable, settings.tool)
    sites = settings.sites
    sites = redact(sites) if sites and has_scheme(sites) else sites  # a key in a sitemap's URL
    return msgspec.structs.replace(settings, sites=sites, tool=tuple(specs), tools={}, cluster=None)
