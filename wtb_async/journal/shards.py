"""Which machine measures which site."""

import hashlib
import re

from wtb_async.domains import registered_domain
from wtb_async.errors import InputError
from wtb_async.records.run import Shard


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
