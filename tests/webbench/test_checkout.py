"""One shop, worked from end to end by each agent. What the site received decides."""

import pytest

from tests.webbench.shop import PRICES, Checkout, follow

pytestmark = pytest.mark.slow

BROWSER = [
    ("click", "@No cookies"),
    ("type", "@Town", "Le"),
    ("click", "@Leeds"),
    ("hover", "@Services"),
    ("download", "@Invoice"),
    ("upload", "@Signed invoice", "invoice.csv"),
    ("upload", "@Signed invoice", "note.txt"),
    ("click", "@Cancel"),
    ("dialog", "dismiss"),
    ("click", "@Name"),
    ("dialog", "accept", "Birthday"),
    ("click", "@Gift"),
    ("click", "@Wrap"),
]
MCP = [
    (f"browser_{tool}", "", arguments)
    for tool, arguments in [
        ("click", {"target": "@No cookies"}),
        ("type", {"target": "@Town", "text": "Le", "slowly": True}),
        ("wait_for", {"text": "Leeds"}),
        ("click", {"target": "@Leeds"}),
        ("hover", {"target": "@Services"}),
        ("click", {"target": "@Invoice"}),
        ("snapshot", {}),
        ("click", {"target": "@Signed invoice"}),
        ("file_upload", {"paths": ["invoice.csv"]}),
        ("click", {"target": "@Signed invoice"}),
        ("file_upload", {"paths": ["note.txt"]}),
        ("click", {"target": "@Cancel"}),
        ("handle_dialog", {"accept": False}),
        ("snapshot", {}),
        ("click", {"target": "@Name"}),
        ("handle_dialog", {"accept": True, "promptText": "Birthday"}),
        ("snapshot", {}),
        ("click", {"target": "@Gift"}),
        ("tabs", {"action": "select", "index": 1}),
        ("wait_for", {"text": "Wrap"}),
        ("click", {"target": "@Wrap"}),
    ]
]


@pytest.mark.usefixtures("chromium")
@pytest.mark.parametrize("agent", ["browser", "playwright_mcp"])
def test_an_order_that_takes_every_widget(bench, model, site, agent, request):
    shop = Checkout(site)
    model.agent = follow({"Order": BROWSER if agent == "browser" else MCP}, insistent=True)
    (bench.folder / "note.txt").write_text("Happy birthday")
    bench.load((shop.url, "CREATE", "Order"))
    chosen = agent if agent == "browser" else request.getfixturevalue(agent)
    bench("run", "--model", "m", "--agent", chosen, "--upload", "note.txt", "--max-steps", 40)

    trace = bench.trace("0.1")
    assert sorted(shop.received) == [
        ("cookies", "no"),
        ("file", "Happy birthday"),
        ("file", PRICES),
        ("gift", "wrap"),
        ("name", "Birthday"),
        ("town", "Leeds"),
    ], "\n".join([trace["detail"], *(action["result"] for action in trace["actions"])])
    assert [download["name"] for download in trace["downloads"]] == ["invoice.csv"]
    assert trace["page_tokens"] > 500
    assert trace["actions"][1]["element"] == 'button "No cookies"'
    for action in trace["actions"][:6]:
        assert (bench.attempt("0.1") / action["screenshot"]).read_bytes().startswith(b"\xff\xd8")
