"""Counting with a `tokenizer.json`, from a file or from the Hugging Face Hub."""

import hashlib
import os
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

from wtb_async.errors import InputError, SessionError
from wtb_async.records.failure import Code
from wtb_async.tokens import HUB_PREFIX

_FILE_NAME = "tokenizer.json"
_MAX_FILE_BYTES = 256 * 2**20

_pins: dict[str, str] = {}


def library_version() -> str:
    try:
        version = metadata.version("tokenizers")
    except metadata.PackageNotFoundError:
        version = "0."
    if version.startswith("0."):
        raise InputError('This encoding needs tokenizers 1.0 or later: pip install ".[tokenizers]"')
    return version


def pin(encoding: str) -> str:
    """Read the file afresh, and name it so that any process counts with these very bytes."""
    library_version()
    path = _download(encoding) if encoding.startswith(HUB_PREFIX) else _local_file(encoding)
    _pins[encoding] = f"{hashlib.sha256(_read(path)).hexdigest()}\0{path}"
    return _pins[encoding]


def sha256_of(encoding: str) -> str:
    return pinned(encoding).partition("\0")[0]


def pinned(encoding: str) -> str:
    """What `pin` last gave."""
    return encoding if "\0" in encoding else _pins.get(encoding) or pin(encoding)


def count_text(text: str, encoding: str) -> int:
    tokenizer = _load(pinned(encoding))
    try:
        return len(tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None))
    except Exception as error:
        raise SessionError(Code.CRASH, "The tokenizer cannot count this text", str(error)) from None


@lru_cache(maxsize=1)
def _load(pinned_file: str) -> Any:
    from tokenizers import Tokenizer

    sha256, _, path = pinned_file.partition("\0")
    if hashlib.sha256(data := _read(Path(path))).hexdigest() != sha256:
        raise InputError(f"{path} has been changed since the run began")
    try:
        return Tokenizer.from_str(data.decode("utf-8-sig")).compile()
    except ValueError as error:
        raise InputError(f"{path} is not a Hugging Face {_FILE_NAME}: {error!s:.200}") from None


def _local_file(encoding: str) -> Path:
    path = Path(encoding).expanduser().absolute()
    return path / _FILE_NAME if path.is_dir() else path


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES or not path.is_file():
            raise InputError(f"{path} is not a file of up to {_MAX_FILE_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        hint = f"For a model on the Hugging Face Hub, write {HUB_PREFIX}NAME."
        raise InputError(f"Cannot read the tokenizer {path}: {error.strerror}. {hint}") from None


@cache
def _download(encoding: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    name, _, revision = encoding.removeprefix(HUB_PREFIX).partition("@")
    try:
        return Path(hf_hub_download(name, _FILE_NAME, revision=revision or None))
    except Exception as error:  # its HTTP client's errors have no common root
        cause = " ".join(str(error).split())[:400]
        raise InputError(
            f"Cannot get the {_FILE_NAME} of {name!r} from the Hugging Face Hub. Check the name, "
            f"set HF_TOKEN if the model is gated, or give --encoding a file. {cause}"
        ) from None
