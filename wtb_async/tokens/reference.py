"""Counting with tiktoken, which defines the right answer."""

import itertools
import re
import threading
from concurrent.futures import Future
from functools import cache

import tiktoken

from wtb_async.errors import InputError, SessionError
from wtb_async.records.failure import Code
from wtb_async.tokens import CL100K
from wtb_async.tokens.vocabulary import PATTERN, read_ranks

_DOWNLOAD_TIMEOUT_S = 60
_BLANK = r"\t\x0b\x0c \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_LONG_BLANK_RUN = rf"(?<![{_BLANK}])[{_BLANK}]{{100000,}}+(?=[^\r\n])"

# Threads that share an Encoding contend for its regex, so each has its own.
_per_thread = threading.local()


def count_text(text: str, encoding: str) -> int:
    loaded = load_encoding(encoding)
    try:
        return len(loaded.encode(text, disallowed_special=()))
    except ValueError as error:
        if encoding != CL100K:
            reason = f"tiktoken cannot count this text in {encoding}"
            raise SessionError(Code.TOO_LARGE, reason, str(error)) from None
    # tiktoken's regex overflows its stack on a million blanks before a word. The run, less its
    # last blank, is one piece, so it can be counted alone.
    runs = re.finditer(_LONG_BLANK_RUN, text)
    edges = [0, *(edge for run in runs for edge in (run.start(), run.end() - 1)), len(text)]
    parts = (text[start:end] for start, end in itertools.pairwise(edges))
    return sum(len(loaded.encode(part, disallowed_special=())) for part in parts)


def load_encoding(name: str) -> tiktoken.Encoding:
    if name != CL100K:
        return _download(name)
    if not hasattr(_per_thread, "encoding"):
        _per_thread.encoding = tiktoken.Encoding(
            name, pat_str=PATTERN, mergeable_ranks=read_ranks(), special_tokens={}
        )
    encoding: tiktoken.Encoding = _per_thread.encoding
    return encoding


@cache
def _download(name: str) -> tiktoken.Encoding:
    """tiktoken's download has no time-out, so it runs in a thread that can be abandoned."""
    outcome: Future[tiktoken.Encoding] = Future()

    def load() -> None:
        try:
            if name not in (known := tiktoken.list_encoding_names()):
                raise InputError(
                    f"Unknown encoding {name!r}. Choose from: {', '.join(known)}. "
                    "Or give the path of a tokenizer.json, or hf:NAME."
                )
            outcome.set_result(tiktoken.get_encoding(name))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=load, daemon=True).start()
    try:
        return outcome.result(_DOWNLOAD_TIMEOUT_S)
    except (OSError, ValueError) as error:
        late = f"not done in {_DOWNLOAD_TIMEOUT_S:g} s"
        cause = type(error).__name__ if outcome.done() else late
        raise InputError(
            f"tiktoken could not download the vocabulary of {name} ({cause}). Only {CL100K} "
            "comes with wtb-async. Check the network, or set TIKTOKEN_CACHE_DIR to a copy of "
            "tiktoken's cache from a machine that has used this encoding."
        ) from error
