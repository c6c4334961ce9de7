"""The calls that a worker process serves: for a page, for each output, and for evidence.

The main process imports this too, so the page reader is imported where it is called.
"""

import gc
import hashlib
from contextlib import suppress
from functools import partial
from time import perf_counter

from wtb_async.errors import SessionError
from wtb_async.page.measures import Inspected, Measured
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.failure import Code
from wtb_async.records.response import Headers, Response
from wtb_async.records.session import Label
from wtb_async.runtime.secrets import redact
from wtb_async.tokens.budget import first_tokens
from wtb_async.tokens.counters import Counting, count_utf8

_SCRATCH_BYTES = 16_000_000
_SECRET_BYTES = 2**15

# The tokens, or None for a text that is left to the tokenizer stage, and the seconds they took.
Count = tuple[int | None, float]


_counting: Counting
_budget: int | None


def warm_up(counting: Counting, budget: int | None) -> None:
    global _counting, _budget
    _counting, _budget = counting, budget
    from wtb_async.page import inspect  # noqa: F401
    from wtb_async.page.content.main_content import shipped_model

    shipped_model()
    # Having freed one large block, glibc reuses memory instead of mapping it for each page.
    bytes(_SCRATCH_BYTES)
    count_utf8(b"", counting.counter, counting.encoding)
    gc.freeze()  # or each collection walks every imported module again
    gc.set_threshold(20_000)


def measure_page(
    url: str,
    http_status: int,
    headers: Headers,
    body: bytes,
    will_render: bool,
    label: Label | None,
) -> tuple[Inspected, str, Count]:
    """What it is, the digest of its body, and its tokens. A shell has no reference."""
    from wtb_async.page.html.decoding import to_counted_text
    from wtb_async.page.inspect import inspect_baseline

    response = Response(url=url, http_status=http_status, headers=headers, body=body)
    try:
        page = inspect_baseline(response, label)
    except SessionError as error:
        is_shell = error.code in (Code.SCRIPT_SHELL, Code.EMPTY) and response.body.strip()
        if not (will_render and is_shell):
            raise
        charset, utf8 = to_counted_text(response)
        page = Inspected(charset=charset, utf8=utf8, title=None, reference=b"")
    count = _count(response.body if page.utf8 is None else page.utf8)
    return page, hashlib.sha256(response.body).hexdigest(), count


def measure_output(
    output: bytes, http_status: int | None, headers: Headers, reference: bytes
) -> tuple[Measured, Count]:
    from wtb_async.page.inspect import inspect_output

    return inspect_output(output, http_status, headers, reference, _head(output)), _count(output)


def mark(
    marked: MarkedPage, output: bytes, reference: bytes, secrets: set[str]
) -> MarkedPage | None:
    from wtb_async.page.inspect import mark_output
    from wtb_async.page.measures.marking import LOSSES_OF_A_KIND, bounded

    masked = partial(redact, secrets=secrets)
    # Masked before the budget cuts it, or half a secret would get through.
    if _budget and (head := _head(output)) != output:
        text = output[: len(head) + _SECRET_BYTES].decode(errors="replace")
        output = head if masked(text) == text else _head(masked(text).encode())
    whole = mark_output(marked, output, reference, _counting.tokens, masked, LOSSES_OF_A_KIND)
    return whole and bounded(whole)


def _head(output: bytes) -> bytes:
    return first_tokens(output, _budget, _counting) if _budget else output


def _count(utf8: bytes) -> Count:
    counting = _counting
    started_s, tokens = perf_counter(), None
    if len(utf8) < counting.large_bytes:
        with suppress(SessionError):  # raised from here, it would be charged to the page
            tokens = count_utf8(utf8, counting.counter, counting.encoding)
    return tokens, perf_counter() - started_s
