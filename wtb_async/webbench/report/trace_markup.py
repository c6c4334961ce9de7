"""One trace and its verdict as HTML.

All of it came from pages, agents or models, so it is only ever text. Not even a URL is a link.
"""

import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from urllib.parse import quote

import msgspec

from wtb_async.reports.escaping import html_text, one_line
from wtb_async.reports.wording import counted
from wtb_async.runtime.secrets import without_credentials
from wtb_async.webbench.folder import TRACES_FOLDER, screenshots
from wtb_async.webbench.records import JUDGE_ERROR, Action, Requirement, Result, Trace

_NOT_DONE = re.compile(r"(failed|refused|not done|unfinished|error)\b", re.IGNORECASE)
_ENDINGS = {
    "answer": "",
    "blocked": "The first page was a blocker.",
    "step_limit": "The agent ran out of steps.",
    "timeout": "The agent ran out of time.",
    "agent_error": "The agent broke off.",
}


def task(row: Result) -> str:
    return _facts(
        {
            "Task": row.task,
            "Start": row.url,
            "Time": "" if row.duration_ms is None else f"{row.duration_ms / 1000:,.1f}s",
            "Tokens": f"{row.tokens_used.total:,}" if row.tokens_used else "",
        }
    )


def judgement(row: Result) -> str:
    if row.error == JUDGE_ERROR:
        title = f"No verdict from {row.judge or 'the judge'}, which counts as FAIL"
    elif row.was_judged:
        title = f"Verdict by {row.judge or 'the judge'}: {row.verdict}"
    else:
        title = f"Nothing to judge, which counts as {row.verdict}"
    listed = "".join(map(_requirement, row.requirements))
    if listed:
        listed = f'<ul class="requirements">{listed}</ul>'
    elif row.requirements_total:
        listed = f"<p>Requirements met: {row.requirements_met} of {row.requirements_total}.</p>"
    return (
        f'<div class="judged"><h3>{html_text(title)}</h3>'
        f'<div class="text">{_lines(row.reasoning or "")}</div>{listed}</div>'
    )


def outcome(trace: Trace) -> str:
    answer = trace.extracted_data
    if not isinstance(answer, str | None):
        answer = msgspec.json.format(msgspec.json.encode(answer)).decode()
    files = (f"{each.name} ({counted(each.size_bytes, 'byte')})" for each in trace.downloads)
    return "<h3>What the agent gave</h3>" + _facts(
        {
            "Answer": answer or "(none)",
            "Ending": f"{_ENDINGS[trace.ending]} {trace.detail}".strip(),
            "Blockers": ", ".join(dict.fromkeys(filter(None, [trace.recognised, *trace.blockers]))),
            "Downloads": "\n".join(files),
            "Last page": trace.final_url or "",
        }
    )


def steps(trace: Trace, attempt: Path, to_folder: str = "") -> str:
    """`to_folder` is the way from the page that holds this to the working folder."""
    pictures = {
        at: to_folder + quote(f"{TRACES_FOLDER}/{attempt.name}/{path.name}")
        for at, path in screenshots(attempt, trace).items()
    }
    items, first_seen = [], dict[str, int]()
    for at, action in enumerate(trace.actions):
        seen = ""
        if action.page in first_seen:
            seen = f"<p>The page after this step was as after step {first_seen[action.page]}.</p>"
        elif action.page:
            first_seen[action.page] = action.step
            seen = (
                "<details><summary>What the model saw after this step, "
                f"{counted(len(action.page), 'character')}"
                f'</summary><pre tabindex="0">{_lines(action.page)}</pre></details>'
            )
        picture = _picture(pictures.pop(at), f"After step {action.step}") if at in pictures else ""
        items.append(f"<li>{_action(action, seen)}{picture}</li>")
    items += [f"<li>{_picture(each, 'At the end')}</li>" for each in pictures.values()]
    return f'<h3>Steps</h3><ol class="steps">{"".join(items)}</ol>' if items else ""


def _action(action: Action, seen: str) -> str:
    title = f"{action.step}. {html_text(action.action)} <code>{_lines(action.target)}</code>"
    if failed := _NOT_DONE.match(action.result):
        title += f' <span class="failure">{failed[0].capitalize()}</span>'
    facts = _facts(
        {
            "Element": action.element,
            "Note": action.note,
            "Text": action.text,
            "Result": action.result,
            "URL after": action.url,
            "Blocker": action.blocker or "",
        }
    )
    return f"<div{' class=failed' * bool(failed)}><h4>{title}</h4>{facts}{seen}</div>"


def _requirement(each: Requirement) -> str:
    kind, word = ("success", "Met") if each.met else ("failure", "Not met")
    return (
        f'<li><b class="{kind}">{word}</b><div>{html_text(each.requirement)}'
        f'<p class="text">{_lines(each.evidence or "No evidence given.")}</p></div></li>'
    )


def _picture(address: str, caption: str) -> str:
    return (
        f'<figure><a href="{address}" target="_blank"><img src="{address}" loading="lazy" '
        f'alt="Screenshot of the page"></a><figcaption>{caption}</figcaption></figure>'
    )


def _facts(facts: Mapping[str, str]) -> str:
    pairs = (f"<dt>{name}</dt><dd>{_lines(text)}</dd>" for name, text in facts.items() if text)
    return f"<dl>{''.join(pairs)}</dl>"


def _lines(text: str) -> str:
    """Masked, since earlier releases stored the keys in URLs."""
    return escape("\n".join(map(one_line, without_credentials(text).splitlines())))
