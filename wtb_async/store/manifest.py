"""The files kept beside the sessions: the run's settings, its site list and its shard."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import msgspec

from wtb_async.errors import InputError
from wtb_async.net.domains import registered_domain
from wtb_async.records.run import Run, Shard
from wtb_async.records.session import JOURNAL_FORMAT, Site, is_usable_time
from wtb_async.store.files import RUN_FILE, write_whole


class _Versioned(msgspec.Struct):
    format: int


def read_manifest(folder: Path) -> Run:
    path = folder / RUN_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a run's folder: it has no {RUN_FILE}")
    try:
        data = path.read_text("utf-8-sig")
        version = msgspec.json.decode(data, type=_Versioned).format
        if version > JOURNAL_FORMAT:
            raise InputError(f"{path} has format {version}, which needs a newer wtb-async")
        run = msgspec.json.decode(data, type=Run)
    except (OSError, UnicodeDecodeError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if not 0 < len(run.tools) == len({tool.key for tool in run.tools}):
        raise InputError(f"{path} is damaged: it names no tool, or one twice")
    if not all(map(is_usable_time, (run.created_at, *(each.started_at for each in run.sittings)))):
        raise InputError(f"{path} is damaged: a date in it has no time zone, or cannot be true")
    if run.shard and not 1 <= run.shard.number <= run.shard.count:
        raise InputError(f"{path} is damaged: it names a shard that cannot exist")
    return run


def write_manifest(folder: Path, run: Run) -> None:
    write_whole(folder / RUN_FILE, msgspec.json.format(msgspec.json.encode(run)) + b"\n")


def digest_plan(sites: Iterable[Site], stream: BinaryIO | None = None) -> tuple[int, str]:
    """The number of sites and the digest of their lines, which go to `stream` if given."""
    digest = hashlib.sha256()
    count = 0
    for site in sites:
        line = msgspec.json.encode(site) + b"\n"
        digest.update(line)
        count += 1
        if stream:
            stream.write(line)
    return count, digest.hexdigest()


def parse_shard(text: str, *, by_domain: bool) -> Shard:
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/8, not {text!r}")
    return Shard(int(match[1]), int(match[2]), by_domain)


def share_of(key: str, count: int, salt: bytes = b"") -> int:
    """A number from 1 to `count` that is the same for a key on every machine."""
    return int.from_bytes(hashlib.sha256(salt + key.encode()).digest()[:8]) % count + 1


def shard_number(url: str, split: Shard) -> int:
    """The shard that has `url`, when the list is split as it was for `split`."""
    return share_of(registered_domain(url) if split.by_domain else url, split.count)
