"""Each tool's badge, and the name of its file."""

import re
from hashlib import sha256

from wtb_async.reports.escaping import file_name, html_text
from wtb_async.reports.leaderboard.standings import Contender, Leaderboard
from wtb_async.reports.wording import shortened, times

FOLDER = "badges"
OPENING = '<svg xmlns="http://www.w3.org/2000/svg" class="wtb-async-badge"'

_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9]+([-_.][a-z0-9]+)*")
_MAX_PLAIN_CHARS = 100
_CHAR_PX, _PADDING_PX = 6.2, 7
_DARK, _GREEN, _GREY = "#3b424c", "#00745b", "#6b7480"


def badge_path(tool: Contender) -> str:
    """It depends on the name alone, so no other entry can move a badge or take its place."""
    name = tool.name.casefold()
    if len(name) > _MAX_PLAIN_CHARS or not _PLAIN_NAME.fullmatch(name):
        digest = sha256(name.encode(errors="backslashreplace")).hexdigest()
        name = f"{file_name(name)}--{digest[:12]}"
    return f"{FOLDER}/{name}.svg"


def badge_text(tool: Contender, board: Leaderboard) -> str:
    entry = tool.current
    if figure := entry.ranked_by:
        text = (
            f"{times(figure.value)} net ratio for {board.ranking.purpose.activity}, "
            f"rank {tool.rank} of {len(board.ranked)}"
        )
    elif entry.standing.ratio and not entry.standing.left_out:
        text = f"{times(entry.standing.ratio.value)} token ratio, no net ratio"
    else:
        text = "not ranked"
    return f"{text}, not valid" if entry.failed_rules else text


def badge(tool: Contender, board: Leaderboard) -> str:
    name, text = shortened(tool.name, 32), badge_text(tool, board)
    sound = tool.rank and not tool.current.failed_rules
    marks, left_px = [], 0
    for words, colour in ((name, _DARK), (text, _GREEN if sound else _GREY)):
        # textLength makes the words fit in whichever font the reader has.
        length_px = round(len(words) * _CHAR_PX)
        width_px = length_px + 2 * _PADDING_PX
        marks.append(
            f'<rect x="{left_px}" width="{width_px}" height="20" fill="{colour}"/>'
            f'<text x="{left_px + _PADDING_PX}" y="14" fill="#fff" textLength="{length_px}" '
            f'lengthAdjust="spacingAndGlyphs">{html_text(words)}</text>'
        )
        left_px += width_px
    return (
        f'{OPENING} width="{left_px}" height="20" viewBox="0 0 {left_px} 20" role="img" '
        'font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
        f"<title>{html_text(f'{name}: {text}')}</title>{''.join(marks)}</svg>\n"
    )
