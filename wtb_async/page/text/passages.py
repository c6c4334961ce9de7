"""Finding a passage in a text, whatever its case, punctuation, markup and line breaks."""

import re
import unicodedata
from functools import cache
from itertools import accumulate

from wtb_async.page.text.word_scan import UNSPACED_RANGES

# What follows the text of a Markdown link: a target, which may be wrapped, or a reference.
LINK_END = (
    r"\](?<!\\\])(?:\((?:<[^<>\n]*+>|(?:-\n|[^()\s]|\([^()\s]*+\))*+)"
    r"""(?:\s++(?:"[^"]{0,500}+"|'[^']{0,500}+'))?\)|\[[^\[\]]{0,200}+\])"""
)
# Each kind of syntax, after the sign that a passage may itself quote some.
_SYNTAX = [
    (re.compile(sign), re.compile(syntax))
    for sign, syntax in (
        (r"\][(\[:]", rf"{LINK_END}|\n *+\[[^\[\]\n]++\]:\s++(?=\S*[/#.])(?:-\n|\S)++"),
        ("<", r"</?[a-zA-Z][\w-]*+(?:\s++[\w:-]++=[^<>]*+)?\s*+/?>"),
        (
            r"[^\W\d][./@][^\W\d]|://",
            r"(?:https?://|www\.|mailto:)(?:-\n(?=\w)|[!#-'*-;=?-Z_-~])++",
        ),
    )
]
# A picture's name and a list's number, which a passage may have or lack.
_OPTIONAL = re.compile(rf"!\[[^\[\]]*+(?:{LINK_END})|\n[ \t>]*+\d{{1,9}}\\?[.)](?!\S)")
_ADDRESSED = re.compile(rf"(?=\]\([^()\s]*[/#:?]){LINK_END}")  # a passage may be Markdown too
_INVISIBLE = re.compile("[\xad\u200b\u0307\u0335\u0336\ufe00-\ufe0f]")
_BETWEEN_DIGITS = re.compile(r"(?<=\d) (?=\d)")


class Passages:
    def __init__(self, text: str) -> None:
        self._text = "\n" + text
        self._readings: dict[tuple[re.Pattern[str], ...], tuple[str, set[int]]] = {}

    def count(self, passage: str) -> int:
        passage = _ADDRESSED.sub(" ", passage)
        if not (wanted := "".join(tokens_of(passage))):
            return self._text.count(passage)
        unquoted = [syntax for sign, syntax in _SYNTAX if not sign.search(passage)]
        every = [syntax for _, syntax in _SYNTAX]
        return max(self._count(wanted, *each) for each in (unquoted, [_OPTIONAL, *every]))

    def _count(self, wanted: str, *left_out: re.Pattern[str]) -> int:
        """Markup may divide a word, so only a passage's ends must be the ends of words."""
        if left_out not in self._readings:
            text = self._text
            for syntax in left_out:
                text = syntax.sub(" ", text)
            tokens = tokens_of(text)
            self._readings[left_out] = "".join(tokens), {0, *accumulate(map(len, tokens))}
        joined, edges = self._readings[left_out]
        count, at = 0, -1
        while (at := joined.find(wanted, at + 1)) >= 0:
            count += at in edges and at + len(wanted) in edges
        return count


def tokens_of(text: str) -> list[str]:
    """Its words and signs, with a point between two numbers to keep their digits apart."""
    plain = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).casefold())
    spaced = " ".join(_token().findall(plain.replace("\u2212", "-"))).replace(",", ".")
    return _BETWEEN_DIGITS.sub(" . ", spaced).split()


@cache
def _token() -> re.Pattern[str]:
    unspaced = "".join(f"{chr(first)}-{chr(last)}" for first, last in UNSPACED_RANGES)
    # `\w` lacks the combining marks, such as Hindi's vowel signs.
    marks = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c)[0] == "M")
    return re.compile(
        rf"(?:[^\W_{unspaced}][{marks}]*+|(?<=\d)[.,](?=\d))+|[{unspaced}$€£¥₹%]|(?<![\w-])-(?=\d)"
    )
