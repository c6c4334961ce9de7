"""What a user wants of an output. The purpose chooses the measure that the net ratio charges."""

from typing import NamedTuple


class Purpose(NamedTuple):
    name: str  # as `--for` takes it
    measure: str
    since: int  # the first version of the measures that has it
    activity: str  # ends "Ranked for ..."
    subject: str  # ends "It keeps 90% of ..."
    pages: str  # those that count for it; ends "on 12 pages ..."
    parts: tuple[str, ...]  # the measures that say where a loss lies
    loss_kinds: tuple[str, ...] = ()  # its own; reading has all that no other purpose has


READ = Purpose(
    "read",
    "fidelity",
    since=2,
    activity="reading",
    subject="the main content",
    pages="with a usable baseline",
    parts=(
        *("content_kept", "numbers_kept", "tables_kept", "code_kept", "headings_kept"),
        "meaning_kept",
        *("facts_kept", "markup_kept", "content_links_kept"),
    ),
)
ACT = Purpose(
    "act",
    "actions_kept",
    since=3,
    activity="acting",
    subject="the links and controls",
    pages="with links or controls",
    parts=("links_kept", "controls_kept"),
    loss_kinds=("link", "control"),
)
FACTS = Purpose(
    "facts",
    "facts_kept",
    since=3,
    activity="facts",
    subject="the facts",
    pages="with facts to keep",
    parts=(),
    loss_kinds=("fact",),
)
PURPOSES = {each.name: each for each in (READ, ACT, FACTS)}


def concerns(purpose: Purpose, loss_kind: str) -> bool:
    """Whether a loss of this kind counts against the purpose."""
    return loss_kind not in ACT.loss_kinds if purpose is READ else loss_kind in purpose.loss_kinds
