"""How many saved non-content pages are caught, and how many real pages are flagged.

Every body is served as 200 without its headers. A rendering is html-to-markdown's, and is
checked as if the baseline had been some other page, so that only its own words can clear it.
"""

import argparse
import csv
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import html_to_markdown
from support import add_pages_option, find_pages, print_table, read_page

from wtb_async.errors import SessionError
from wtb_async.page import verdicts
from wtb_async.page.decoding import decode
from wtb_async.records.response import Response

_OTHER_PAGE = b"<title>Tides</title><p>High water at the harbour comes fifty minutes later daily."


def _response(body: bytes) -> Response:
    headers = (("Content-Type", "text/html"),)
    return Response(url="https://site.test/", http_status=200, headers=headers, body=body)


def _render(response: Response) -> bytes:
    return (html_to_markdown.convert(decode(response)[1]).content or "").encode()


def as_served(response: Response) -> None:
    verdicts.inspect_baseline(response)


def without_signatures(response: Response) -> None:
    with patch("wtb_async.page.notices.vendors", list):
        verdicts.inspect_baseline(response)


def as_rendered(response: Response) -> None:
    reference = verdicts.inspect_baseline(_response(_OTHER_PAGE)).reference
    verdicts.inspect_output(_render(response), None, (), reference)


def flagged(check: Callable[[Response], None], pages: Mapping[str, Response]) -> dict[str, str]:
    reasons = {}
    for name, response in pages.items():
        try:
            check(response)
        except SessionError as error:
            reasons[name] = error.reason
    return reasons


def cpu_ratio(pages: Mapping[str, Response]) -> float:
    """The CPU time of both checks over that of html-to-markdown, taking turns page by page."""
    verdicts.warm_up()
    ours_s = theirs_s = 0.0
    for response in pages.values():
        started_s = time.process_time()
        output = _render(response)
        rendered_s = time.process_time()
        with suppress(SessionError):
            verdicts.inspect_output(output, None, (), verdicts.inspect_baseline(response).reference)
        ours_s += time.process_time() - rendered_s
        theirs_s += rendered_s - started_s
    return ours_s / theirs_s


def _labelled(folder: Path) -> tuple[dict[str, Response], dict[str, Response]]:
    """The non-content responses and the content ones."""
    groups: tuple[dict[str, Response], dict[str, Response]] = {}, {}
    with (folder / "manifest.tsv").open(encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest, delimiter="\t"):
            body = read_page(folder / row["file"])
            groups[row["label"] == "content"][row["file"]] = _response(body)
    return groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pages_option(parser)
    folder = parser.parse_args().pages
    pages = {name: _response(read_page(path)) for name, path in find_pages(folder).items()}
    blocked, suspect = _labelled(folder.with_name("responses"))
    ratio, rows = cpu_ratio(pages), []
    for check in (as_served, without_signatures, as_rendered):
        label = check.__name__.replace("_", " ").capitalize()
        caught, *alarms = (flagged(check, group) for group in (blocked, suspect, pages))
        for name in sorted(blocked.keys() - caught.keys()):
            print(f"{label}: missed {name}")
        for name, reason in (alarms[0] | alarms[1]).items():
            print(f"{label}: flagged {name}: {reason}")
        counts = zip((caught, *alarms), (blocked, suspect, pages), strict=True)
        rows.append([label, *(f"{len(found)} of {len(group)}" for found, group in counts)])
    print()
    print_table(["Check", "Non-content caught", "Suspect content flagged", "Pages flagged"], rows)
    print(f"Both checks take {ratio:.2f} times the CPU time of html-to-markdown.")


if __name__ == "__main__":
    main()
