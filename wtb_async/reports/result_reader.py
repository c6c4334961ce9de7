"""Reading anyone's result file as JSON that has only one meaning."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import orjson

from wtb_async.errors import InputError
from wtb_async.runtime.text_files import read_text
from wtb_async.sources.urls import quoted

_MAX_BYTES = 512 * 2**20


def read_result(path: Path) -> tuple[str, Any]:
    """The file's text and its value."""
    text = read_text(path, max_bytes=_MAX_BYTES)
    try:
        # orjson refuses NaN, infinities and half surrogates; only json can see a repeated key.
        orjson.loads(text)
        return text, json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a result file") from None
    except orjson.JSONDecodeError as error:
        not_a_number = text.startswith(("NaN", "Infinity", "-Infinity"), error.pos)
        hint = "; JSON has no NaN or Infinity, so write null" if not_a_number else ""
        raise InputError(f"{path} is not valid JSON: {error}{hint}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {quoted(key)} twice, so readers would disagree")
    return value
