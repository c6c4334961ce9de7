"""Runs in which every page has every measure, for `compare` and the leaderboard."""

from tests.support.journals import TOOL, failure, make_tool, success, write_journal
from wtb_async.page.measures import MEASURES, MEASURES_VERSION
from wtb_async.records.run import Identity
from wtb_async.reports.publish import publish

# As 1.0.0 scored a session.
OLD = {each.name: None for each in MEASURES} | {
    "measures_version": 1,
    "content_kept": 0.9,
    "links_kept": 0.9,
    "html_sha256": None,
}


def scored_run(
    folder, pages=None, *, sites=range(40), tool=TOOL, version="1.0", settings=None, **fields
):
    """By default a page has a ratio of 10, a fidelity of 0.9 and so a net ratio of 5.

    `fields` change every session, and `pages` those of some sites. A `side` makes a failure.
    """
    sessions = []
    for index, site in enumerate(sites):
        usual = {
            "url": f"https://www.site-{site}.com/",
            "tool": tool,
            "html_sha256": f"{site:064}",
            "measures_version": MEASURES_VERSION,
        }
        own = fields | (pages or {}).get(site, {})
        if "side" in own:
            sessions.append(failure(index, **usual | own))
        else:
            scores = {each.name: 0.1 if each.lower_is_better else 0.9 for each in MEASURES}
            sessions.append(success(index, **usual | scores | own))
    identity = Identity(tool, version, "https://github.com/example/reader", "MIT")
    tools = [make_tool(tool, identity=identity)]
    publish(write_journal(folder, sessions, tools=tools, settings=settings))
    return folder
