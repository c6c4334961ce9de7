"""Valid results and runs, for tests to break."""

import json
import statistics
from datetime import UTC, datetime

from tests.support.journals import failure, success, write_journal
from wtb_async.reports.publish import publish
from wtb_async.validation.findings import Status
from wtb_async.validation.validator import Validator

CATEGORIES = ["SaaS & Cloud", "News & Media", "Dev Tools", "General"]
AS_OF = datetime(2026, 4, 10, tzinfo=UTC)


def row(index, **fields):
    html_tokens, tool_tokens = 9_000 + 977 * index, 40_000 if index % 7 == 3 else 1_100 + index
    return {
        "url": f"https://site-{index}.com/",
        "category": CATEGORIES[index % 4],
        "html_tokens": html_tokens,
        "tool_tokens": tool_tokens,
        "ratio": round(html_tokens / tool_tokens, 1),
        "status": "success",
    } | fields


def failed_row(index, **fields):
    nulls = dict.fromkeys(("html_tokens", "tool_tokens", "ratio"))
    return row(index, **nulls, status="failure", failure_reason="HTTP 403") | fields


def rows(count=60):
    return [row(index) for index in range(count)]


def document(results=None, **sections):
    """The protocol's example with these rows, and a summary worked out here."""
    results = [*rows(), failed_row(60)] if results is None else results
    won = [each for each in results if each["status"] == "success"]

    def ratios(category=None):
        chosen = [each for each in won if category in (None, each["category"])]
        return [each["html_tokens"] / each["tool_tokens"] for each in chosen]

    whole = {
        "protocol_version": "1.0",
        "published": "2026-04-01T00:00:00Z",
        "tool": {
            "name": "Plasmate",
            "version": "0.4.1",
            "source": "https://github.com/plasmate-labs/plasmate",
            "license": "Apache 2.0",
        },
        "baseline": {"method": "curl -sL", "user_agent": "WebTaskBench/1.0", "timeout_ms": 30000},
        "tokenizer": {"library": "tiktoken", "model": "cl100k_base"},
        "environment": {"platform": "Linux x86_64", "timeout_ms": 30000},
        "results": results,
        "summary": {
            "sites_attempted": len(results),
            "sites_succeeded": len(won),
            "sites_failed": len(results) - len(won),
            "avg_ratio": round(statistics.mean(ratios()), 1),
            "median_ratio": round(statistics.median(ratios()), 1),
            "peak_ratio": round(max(ratios()), 1),
            "peak_url": won[ratios().index(max(ratios()))]["url"],
            "by_category": {
                name: {"n": len(ratios(name)), "avg_ratio": round(statistics.mean(ratios(name)), 1)}
                for name in dict.fromkeys(each["category"] for each in won)
            },
        },
    }
    for key, value in sections.items():
        whole[key] = whole[key] | value if isinstance(value, dict) else value
    return whole


def save(folder, value):
    path = folder / "result.json"
    path.write_text(json.dumps(value))
    return path


def check(folder, value, justification=None):
    [validation] = Validator(AS_OF, justification).check_path(save(folder, value))
    return validation


def check_run(path):
    [validation] = Validator(datetime.now(UTC)).check_path(path)
    return validation


def failures(validation):
    return set(validation.having(Status.FAILED))


def warnings(validation):
    return set(validation.having(Status.WARNED))


def sessions(count=60, **fields):
    measured = [success(index, 9_000 + 977 * index, **fields) for index in range(count - 1)]
    return [*measured, failure(count - 1, **fields)]


def make_run(folder, measured=None, **options):
    journal = write_journal(folder, sessions() if measured is None else measured, **options)
    publish(journal)
    return journal


def edit_result(folder, change):
    path = folder / "result-reader.json"
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))
