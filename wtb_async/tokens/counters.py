"""Counting the tokens of one text, with the native kernel, tiktoken or Hugging Face's library."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from wtb_async.errors import InputError
from wtb_async.tokens import CL100K, is_hugging_face

try:
    from wtb_async.tokens._kernel import count as _count_natively
except ImportError:
    HAS_KERNEL = False
else:
    HAS_KERNEL = True

Counter = Literal["native", "tiktoken", "tokenizers"]
CounterChoice = Literal["auto"] | Counter

_NO_KERNEL = "The native token counter is not built"
_BUILD_HINT = "To build it, install GCC or Clang and Python's headers, then reinstall wtb-async."


class Counting(NamedTuple):
    """How a run counts."""

    counter: Counter
    encoding: str
    large_bytes: int  # from this size, a text is cut and shared among the worker processes

    @classmethod
    def of(cls, choice: CounterChoice, encoding: str) -> "Counting":
        counter = resolve_counter(choice, encoding)
        if counter == "tokenizers":
            from wtb_async.tokens.hugging_face import pinned

            encoding = pinned(encoding)
        # The kernel is not much slower than a pipe, so it takes a larger text for that to pay.
        return cls(counter, encoding, (8 if counter == "native" else 4) * 2**20)

    def tokens(self, utf8: bytes) -> int:
        return count_utf8(utf8, self.counter, self.encoding)


def count_tokens(text: str) -> int:
    """The number of cl100k_base tokens in `text`. Control strings count as ordinary text."""
    return count_utf8(to_utf8(text))


def to_utf8(text: str) -> bytes:
    """Encode as tiktoken does, which reads a lone surrogate as U+FFFD."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def count_utf8(
    data: bytes | memoryview, counter: CounterChoice = "auto", encoding: str = CL100K
) -> int:
    """The count of `data.decode(errors="replace")`."""
    try:
        return count_valid_utf8(data, counter, encoding)
    except UnicodeError:
        return count_valid_utf8(str(data, errors="replace").encode(), counter, encoding)


def count_valid_utf8(data: bytes | memoryview, counter: CounterChoice, encoding: str) -> int:
    """The count of `data.decode()`. Like that call, it may raise UnicodeError."""
    chosen = resolve_counter(counter, encoding)
    if chosen == "native":
        return _count_natively(data)
    if chosen == "tokenizers":
        from wtb_async.tokens import hugging_face

        return hugging_face.count_text(str(data, "utf-8"), encoding)
    from wtb_async.tokens.reference import count_text

    return count_text(str(data, "utf-8"), encoding)


def choose_counter(
    counter: CounterChoice, encoding: str, notify: Callable[[str], object]
) -> Counter:
    """The counter that will do the work, or an InputError. May wait for a download."""
    chosen = resolve_counter(counter, encoding)
    if chosen == "tokenizers":
        from wtb_async.tokens.hugging_face import pin

        pin(encoding)
    if encoding != CL100K:
        count_utf8(b"", chosen, encoding)
    elif chosen == "tiktoken":
        from wtb_async.tokens.vocabulary import read_vocabulary

        read_vocabulary()  # a damaged one is reported before any work
        if counter == "auto":
            notify(f"{_NO_KERNEL}, so tiktoken counts: same numbers, more slowly. {_BUILD_HINT}")
    return chosen


def resolve_counter(counter: CounterChoice, encoding: str) -> Counter:
    if counter != "native" and encoding != CL100K and is_hugging_face(encoding):
        return "tokenizers"
    if counter == "auto":
        return "native" if HAS_KERNEL and encoding == CL100K else "tiktoken"
    if counter == "native" and encoding != CL100K:
        raise InputError(f"--counter native counts {CL100K} only. Leave it out for {encoding!r}.")
    if counter == "native" and not HAS_KERNEL:
        raise InputError(f"{_NO_KERNEL}. {_BUILD_HINT} Or use --counter tiktoken.")
    return counter
