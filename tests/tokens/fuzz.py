"""Fuzz both paths of the native counter against tiktoken: `python -m tests.tokens.fuzz`."""

import argparse
import base64
import ctypes
import gzip
import os
import string
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from wtb_async.tokens import _kernel
from wtb_async.tokens.counters import count_utf8
from wtb_async.tokens.vocabulary import read_ranks

ASCII = [*"aZsSdmtlLvre019 \t\r\n\x0b\x0c\x1c\x00\x7f'\"<>=-/.@[`{", "'ll", "'VE", "'re", "\r\n"]
WIDE = [*"éſK日я²٣Ⅷ\x85\xa0\u2028\u3000\u0301\u200b’😀\ufffd\ufeff\U00010d50\U000323b0", "'ſ"]
BROKEN = [
    *(b"\x80", b"\xc0\x80", b"\xc5", b"\xe0\x9f\xbf", b"\xe6\x97", b"\xed\xa0\x80"),
    *(b"\xf0\x8f\xbf\xbf", b"\xf0\x9f\x98", b"\xf4\x90\x80\x80", b"\xf8\x88\x80\x80", b"\xff"),
]
# Each makes pieces that have no end, to reach the windows in which long ones are merged.
ONE_CLASS = [string.ascii_letters, string.punctuation, " \t\n\r", "=-*/#_.", "aeinst", "日本語のя"]


def disagreement(data: bytes) -> str | None:
    """How the kernel differs from tiktoken, and from Python on what is UTF-8, if it does."""
    repaired = data.decode(errors="replace").encode()
    cases = {data: UnicodeError, repaired: count_utf8(data, "tiktoken")}
    for text, expected in cases.items():
        # Unlike bytes, this has no spare byte at its end to hide an overread from a sanitizer.
        exact = (ctypes.c_char * len(text)).from_buffer_copy(text)
        for vectorized in (True, False):
            try:
                found = _kernel.count(exact, vectorized)
            except UnicodeError:
                found = UnicodeError
            if found != expected:
                return f"{found}, not {expected}, with {vectorized=} on {text!r}"
    return None


def inputs(seed: int, pages: list[bytes]) -> Iterator[bytes]:
    rng, tokens = Random(seed), list(read_ranks())
    narrow, wide = [each.encode() for each in ASCII], [each.encode() for each in WIDE]
    words = [token for token in tokens if token.isalpha()]
    marks = [token for token in tokens if not token.strip(string.punctuation.encode())]

    def some(items, most):
        return b"".join(rng.choices(items, k=rng.randint(0, most)))

    def few_of(items):
        return rng.sample(items, rng.randint(1, min(8, len(items))))

    def runs(items, longest):
        return some([item * rng.randint(1, longest) for item in few_of(items) * 3], 12)

    def mutated():
        page = rng.choice(pages) if pages else some(tokens, 200)
        start = rng.randint(0, len(page))
        text = bytearray(page[start : start + rng.randint(0, 1000)])
        for _ in range(rng.randint(0, 8)):
            at = rng.randint(0, len(text))
            text[at : at + rng.randint(0, 3)] = rng.choice(narrow + wide)
        return bytes(text)

    def any_characters():
        points = (rng.randrange(2 ** rng.randint(5, 21)) % 0x110000 for _ in range(60))
        return "".join(map(chr, points)).encode(errors="surrogatepass")

    makers = [
        lambda: some(few_of(narrow), 250),
        lambda: some(narrow, 250),
        lambda: some(few_of(narrow) * 5 + few_of(wide), 200),
        lambda: some(few_of(narrow) * 5 + few_of(wide + BROKEN), 120),
        lambda: runs(narrow + wide, 70),
        lambda: runs([each.encode() for each in rng.choice(ONE_CLASS)], rng.choice((3, 40, 300))),
        lambda: some(few_of([each.encode() for each in rng.choice(ONE_CLASS)]), 1500),
        lambda: some(rng.choice((tokens, words, marks)), 250),
        lambda: base64.b64encode(rng.randbytes(rng.randint(0, 200))),
        lambda: rng.randbytes(rng.randint(0, 100)),
        any_characters,
        mutated,
    ]
    while True:
        yield rng.choice(makers)()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**9)
    args = parser.parse_args()
    data = os.environ.get("WTB_DATA")
    paths = sorted(Path(data, "pages").glob("*.gz"))[::5] if data else []
    pages = [gzip.decompress(path.read_bytes()) for path in paths]

    which = "both paths" if _kernel.VECTORIZED else "the portable path"
    print(f"Fuzzing {which} of {_kernel.__file__} with --seed {args.seed}", flush=True)
    due_s, total_bytes = time.monotonic() + args.seconds, 0
    for executions, text in enumerate(inputs(args.seed, pages), 1):
        if finding := disagreement(text):
            print(f"Input {executions:,}: {finding}")
            return 1
        total_bytes += len(text)
        if time.monotonic() > due_s:
            break
    print(f"{executions:,} inputs, {total_bytes / 1e6:,.0f} MB, no difference from tiktoken")
    return 0


if __name__ == "__main__":
    sys.exit(main())
