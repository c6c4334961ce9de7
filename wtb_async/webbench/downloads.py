"""The files that an agent fetched."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from wtb_async.runtime.secrets import redact
from wtb_async.webbench.records import Download

_MAX_NAME_BYTES = 120
_START_BYTES = 2000
_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)", re.IGNORECASE)


def safe_path(folder: Path, suggested: str) -> Path:
    """An unused path in `folder`, from a name that a site chose."""
    name = re.sub(r"[^\w.-]+", "_", redact(suggested))
    name = name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").strip("._-") or "download"
    if _DEVICE.match(name):
        name = f"_{name}"
    path = first = folder / name
    number = 1
    while path.exists():
        number += 1
        path = first.with_stem(f"{first.stem}-{number}")
    return path


def list_downloads(folder: Path) -> list[Download]:
    """What is really on disk, for the judge. An empty folder is removed."""
    with suppress(OSError):
        folder.rmdir()
    return [_describe(path) for path in plain_files(folder)]


def plain_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file() and not path.is_symlink())


def _describe(path: Path) -> Download:
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
        stream.seek(0)
        head = stream.read(2**16)
    # Masked before it is cut, or half a secret would get through.
    masked = redact(head.decode("latin-1")).encode("latin-1")
    is_binary = 0 in head[: 4 * _START_BYTES]
    start = repr(masked[:16]) if is_binary else redact(head.decode(errors="replace"))[:_START_BYTES]
    return Download(path.name, path.stat().st_size, digest, start)
