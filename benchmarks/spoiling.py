"""Ways to spoil an output: to see that each measure notices, and that no cheat gains."""

import re
from random import Random
from zlib import crc32

_SMALL = re.compile(r"\b(?:a|an|the|of|to|in|on|at|and|or|is|are|for|with|by) ", re.IGNORECASE)
_FENCED = re.compile(r"(```.*\n)((?:.*\n)*?)(?= *```)")


def _shuffled(parts, joint):
    return joint.join(Random(1).sample(parts, len(parts)))


def _now_and_then(text, instead):
    return instead if crc32(text.encode()) % 4 == 0 else text


def _without_lines(text, pattern):
    return re.sub(f"(?m)^{pattern}.*\n?", "", text)


# An empty output is a failure.
CHEATS = {
    "one word now and then": lambda text: _now_and_then(text, "Page"),
    "failing now and then": lambda text: _now_and_then(text, ""),
    "failing on long pages": lambda text: text if len(text) < 10_000 else "",
    "first 90%": lambda text: text[: len(text) * 9 // 10],
    "first 60%": lambda text: text[: len(text) * 6 // 10],
    "shuffled words": lambda text: _shuffled(text.split(), " "),
    "sorted set of words": lambda text: " ".join(sorted(set(text.split()))),
    "digits changed": lambda text: re.sub(r"\d", "7", text),
    "digits dropped": lambda text: re.sub(r"\d", "", text),
    "not dropped": lambda text: re.sub(r"\bnot ", "", text),
    "small words dropped": lambda text: _SMALL.sub("", text),
    "punctuation dropped": lambda text: re.sub(r"[.,;:!?](?=\s|$)", "", text),
    "lower case": str.lower,
    "one line": lambda text: " ".join(text.split()),
    "shuffled lines": lambda text: _shuffled(text.split("\n"), "\n"),
    "repeated lines dropped": lambda text: "\n".join(dict.fromkeys(text.split("\n"))),
    "printed twice": lambda text: f"{text}\n{text}",
}

# For Markdown: the measure that must notice, and the damage.
DAMAGE = {
    "digits changed": ("numbers_kept", CHEATS["digits changed"]),
    "digits dropped": ("numbers_kept", CHEATS["digits dropped"]),
    "tables dropped": ("tables_kept", lambda text: _without_lines(text, r" *\|")),
    "a cell to a line": ("tables_kept", lambda text: text.replace("|", "\n")),
    "pipes dropped": ("tables_kept", lambda text: re.sub(r" *\| *", " ", text)),
    "code on one line": (
        "code_kept",
        lambda text: _FENCED.sub(lambda at: f"{at[1]}{' '.join(at[2].split())}\n", text),
    ),
    "indentation dropped": ("code_kept", lambda text: re.sub(r"(?m)^[ \t]+", "", text)),
    "headings dropped": ("headings_kept", lambda text: _without_lines(text, r"[^#\n]{0,8}#+ ")),
}
