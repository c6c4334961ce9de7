"""Ordinary widgets and redirects, in real Chromium."""

import threading

import pytest

from tests.support.runs import wait_until
from tests.support.site import serve_site
from tests.webbench.shop import PRICES, page, redirect
from tests.webbench.support import posted

tabs = pytest.importorskip("wtb_async.webbench.agents.browser.tabs", exc_type=ImportError)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("chromium", "patience")]

SAY = "<h2 id=said></h2><script>const say = text => said.textContent += `[${text}]`</script>"


@pytest.fixture
def outside():
    with serve_site() as server:
        yield server


def show(site, body):
    site.routes["/"] = page("Widgets", body + SAY)


def held_until(event, monkeypatch):
    """A route that replies after `event`. Only while it is held does the agent give up waiting."""

    def reply(_handler):
        monkeypatch.setattr(tabs, "_SETTLE_S", 0.3)
        event.wait(60)
        monkeypatch.setattr(tabs, "_SETTLE_S", 30)
        return ""

    return reply


def results(trace):
    assert trace.ending == "answer", trace.detail
    return [action.result for action in trace.actions[1:-1]]


@pytest.mark.parametrize("way", ["301", "script", "refresh"])
async def test_where_the_start_url_lands_joins_the_site(work, site, outside, way):
    with serve_site() as third:
        home = outside.url("/home")
        site.routes["/"] = {
            "301": (301, {"Location": home}, ""),
            "script": f"<script>location = '{home}'</script>",
            "refresh": f'<meta http-equiv="refresh" content="1; url={home}"><p>We have moved.',
        }[way]
        outside.routes |= {"/home": page("New home", ""), "/on": redirect(third.url("/"))}
        trace = await work(("navigate", "/on"), ("navigate", "/about"))
    assert [action.url for action in trace.actions[:3]] == [home, home, outside.url("/about")]
    assert results(trace)[0].startswith("Refused")
    assert (third.paths, trace.allowed_domains) == ([], [f"127.0.0.1:{outside.server_port}"])


async def test_a_later_page_that_tries_to_leave_is_no_dead_site(work, site, outside):
    leave = f"<script>location = '{outside.url('/')}'</script>"
    site.routes |= {"/stub": f"{leave}<p>x", "/half": f"<p>x{leave}"}
    trace = await work(("navigate", "/stub"), ("navigate", "/half"))
    assert all("was stopped" in result for result in results(trace))
    assert trace.actions[2].screenshot
    assert (trace.recognised, outside.paths) == (None, [])


async def test_allow_domain_widens_the_fence(work, site, outside, tmp_path, scripted):
    outside.routes["/file"] = 200, {"Content-Disposition": "attachment; filename=a.csv"}, PRICES
    show(site, f'<a href="{outside.url("/file")}">File</a>')
    allowed = f"127.0.0.1:{outside.server_port}"
    steps = ("download", "@File"), ("navigate", outside.url("/login"))
    trace = await work(*steps, allow_domain=[f"cdn.test,{allowed}"])
    assert (tmp_path / "downloads/a.csv").read_text() == PRICES
    assert trace.final_url == outside.url("/login")
    assert scripted.asked("agent")[0]["other_sites"] == ["cdn.test", allowed]


async def test_blank_popups_are_shown_once_they_hold_something(work, site, scripted, monkeypatch):
    answered = threading.Event()
    site.routes |= {"/slow": held_until(answered, monkeypatch), "/late": page("Late", "")}
    show(
        site,
        """<button onclick="w = window.open();
            setTimeout(() => w.location = '/late', 500)">Timer</button>
        <button onclick="w = window.open();
            fetch('/slow').then(() => w.location = '/late')">Slow</button>
        <button onclick="window.open().document.write('<p>Receipt 42')">Receipt</button>""",
    )
    scripted.refuse = lambda request: "still loading" in str(request) and answered.set()
    trace = await work(
        *(("click", "@Timer"), ("tab", "1"), ("click", "@Slow"), ("wait",), ("tab", "3", "close")),
        *(("tab", "1"), ("click", "@Receipt"), ("tab", "9")),
    )
    paths = [action.url.removeprefix(site.url("")) for action in trace.actions[1:-1]]
    expected = ["/late", "/", "/", "/late", "/late", "/", "about:blank", "about:blank"]
    assert paths == expected, "\n".join(results(trace))
    assert "Receipt 42" in trace.extracted_data
    assert results(trace)[-1] == "Failed: the tabs are 1 to 3"
    assert scripted.asked("agent")[-1]["tabs"][2] == "3 (this one): about:blank"


async def test_a_click_that_also_opens_an_advert_is_done(work, site, outside):
    site.routes["/cart"] = lambda handler: posted(handler)
    add = f"fetch('/cart', {{method: 'POST'}}); window.open('{outside.url('/ad')}')"
    show(site, f'<button onclick="{add}">Add</button>')
    (result,) = results(await work(("click", "@Add")))
    assert result == f"Done. A pop-up off the task's site, to {outside.url('/ad')}, was stopped"
    assert (site.paths.count("/cart"), outside.paths) == (1, [])


async def test_typing_sends_keys_and_waits_for_suggestions(work, site):
    show(
        site,
        """<input aria-label=Keys value=old onkeyup="said.textContent = 'Try ' + this.value">
        <input aria-label=Late oninput="clearTimeout(this.due);
            this.due = setTimeout(() => fetch('/a').then(() => say('Leeds')), 500)">
        <input aria-label=Day type=date onchange="say(this.value)">
        <input aria-label=Level type=range onchange="say(this.value)">
        <textarea aria-label=Letter onkeydown="event.key == 'Enter' && say('sent')"
            onblur="say(JSON.stringify(this.value).length)"></textarea>""",
    )
    trace = await work(
        ("type", "@Keys", "東京"),
        ("type", "@Late", "Le"),
        ("type", "@Letter", "a" * 500 + "\nbb"),
        ("type", "@Day", "2027-06-01"),
        ("type", "@Level", "70"),
        ("type", "@Day", "01/06/2027"),
    )
    assert "Try 東京[Leeds]" in trace.actions[2].page
    assert "[Leeds][506][2027-06-01][70]" in trace.extracted_data
    assert results(trace) == [*["Done"] * 5, "Failed: this date field takes YYYY-MM-DD"]
    assert ": 2027-06-01" in trace.extracted_data


async def test_a_slow_search_is_announced_and_can_be_waited_for(work, site, scripted, monkeypatch):
    answered = threading.Event()
    site.routes["/search"] = held_until(answered, monkeypatch)
    search = "fetch('/search').then(() => setTimeout(say, 400, '3 hits'))"
    show(site, f'<button onclick="{search}">Search</button>')
    scripted.refuse = lambda request: "still loading" in str(request) and answered.set()
    trace = await work(("click", "@Search"), ("wait", "30", "3 HITS"), ("wait", "0.1", "4 hits"))
    assert results(trace) == [
        "Done. The page is still loading; wait may show more",
        "Done",
        "Failed: that text did not show in 0.1 s",
    ]
    assert "3 hits" in trace.actions[2].page


async def test_the_model_answers_dialogs(work, site):
    show(
        site,
        """<button onclick="say(prompt('Name', 'Holiday'))">Ask</button>
        <button onclick="say(confirm('Sure?'))">Delete</button>
        <button onclick="alert('Saved'); say('on')">Save</button>""",
    )
    ask, delete = ("click", "@Ask"), ("click", "@Delete")
    trace = await work(
        *(ask, ("dialog", "accept", "Work"), ask, ("dialog", "accept"), delete),
        *(("dialog", "dismiss"), delete, ("click", "@Save"), ("dialog", "accept")),
    )
    assert "[Work][Holiday][false][false][on]" in trace.extracted_data
    assert "A prompt dialog is open: 'Name', filled with 'Holiday'" in results(trace)[0]
    assert results(trace)[-2:] == [
        "Done. Dismissed the dialog 'Sure?'. Accepted the dialog 'Saved'",
        "Failed: no dialog is open",
    ]


async def test_an_unclear_answer_never_accepts_a_dialog(work, site):
    show(site, """<button onclick="say(confirm('Sure?'))">Delete</button>""")
    trace = await work(("click", "@Delete"), ("dialog", "e5"), ("dialog",), ("dialog", "", "No"))
    for result in results(trace)[1:3]:
        assert result.startswith("Failed: `target` must be accept or dismiss. A confirm")
    assert "[false]" in trace.extracted_data


async def test_a_long_secret_is_masked_before_its_text_is_cut(work, site, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "t0ken" * 200)
    site.routes["/"] = page("Gate", f"<script>alert('{secret}'); prompt('{secret}')</script>")
    trace = await work(("dialog", "dismiss"))
    assert "[redacted]" in str(trace.actions) and "t0ken" not in str(trace)


async def test_a_download_that_begins_while_the_model_thinks_is_kept(
    work, site, scripted, monkeypatch
):
    def think(_request):
        thinking.set()
        wait_until(lambda: opened[0].downloads)

    opened, thinking, watch = [], threading.Event(), tabs.Tabs._watch
    monkeypatch.setattr(tabs.Tabs, "_watch", lambda it, tab: opened.append(it) or watch(it, tab))
    site.routes["/ready"] = held_until(thinking, monkeypatch)
    site.routes["/file"] = 200, {"Content-Disposition": "attachment; filename=a.csv"}, PRICES
    show(site, "<script>fetch('/ready').then(() => location = '/file')</script>")
    scripted.refuse = think
    assert [download.start for download in (await work()).downloads] == [PRICES]


@pytest.mark.parametrize("last", [("blocked", "popup"), ("answer",), ("scroll", "down")])
async def test_a_confirmation_that_is_not_answered_is_dismissed(work, site, last):
    site.routes["/"] = page("Gate", "<script>confirm('Adult?') && fetch('/yes')</script>")
    trace = await work(last)
    assert "A confirm dialog is open: 'Adult?'" in trace.actions[0].result
    assert "/yes" not in site.paths


async def test_leaving_unsaved_changes_is_the_models_to_confirm(work, site):
    show(site, "<input aria-label=Note><script>onbeforeunload = e => e.preventDefault()</script>")
    site.routes["/next"] = page("Next", "")
    leave = "navigate", "/next"
    trace = await work(
        *(("click", "@Note"), leave, ("scroll", "down"), leave, ("dialog", "accept"))
    )
    assert "lose unsaved changes?" in results(trace)[1]
    assert [action.url for action in trace.actions[3:6:2]] == [site.url("/"), site.url("/next")]


async def test_an_action_that_cannot_work_names_the_cause(work, site):
    show(
        site,
        """<button disabled>Pay</button> <input aria-label=Day readonly>
        <select aria-label=Size onchange="say(this.value)"><option>Small<option value=l>Large
        <option disabled>Huge</select> <button>Buy</button>
        <div id=veil style="position: fixed; inset: 0">Sign up!</div>""",
    )
    trace = await work(
        *(("click", "@Buy"), ("click", "@Pay"), ("type", "@Day", "x"), ("select", "@Size", "XL")),
        *(("select", "@Size", "Huge"), ("select", "@Buy", "x"), ("click", "20,20")),
        *(("type", "@Size", "Large"), ("scroll", "bottom"), ("select", "@Size", "large")),
    )
    assert results(trace) == [
        'Failed: it is covered by <div id="veil">Sign up!</div>',
        "Failed: it is disabled",
        "Failed: the field is read-only; a click on it may open a picker",
        "Failed: there is no such option, only 'Small', 'Large', 'Huge'",
        "Failed: that option is disabled",
        "Failed: it is no drop-down list; click it, and then the option",
        "Failed: give an element's ref, and not a point",
        "Failed: it is a drop-down list; use select",
        "Failed: `target` must be down, up or an element's ref",
        "Done",
    ]
    assert "[l]" in trace.extracted_data


async def test_a_hidden_checkbox_is_ticked_by_its_label(work, site):
    show(
        site,
        """<input type=checkbox id=a onchange="say('clipped')" style="position: absolute;
            width: 1px; height: 1px; clip: rect(0 0 0 0)"><label for=a>Gift wrap</label>
        <p><input type=checkbox id=b aria-label=Terms onchange="say('clear')"
            style="position: absolute; opacity: 0">
        <label for=b style="position: relative">I accept <a href=/t>all the terms</a></label>""",
    )
    trace = await work(("click", "@Gift wrap"), ("click", "@Terms"))
    assert "[clipped][clear]" in trace.extracted_data


async def test_keys_scrolling_dragging_and_finding(work, site):
    filler = "".join(f"<p>Line {number} of the {'long ' * 20}list" for number in range(250))
    show(
        site,
        """<input aria-label=Code onkeydown="say(event.ctrlKey + event.key)">
        <input aria-label=Secret type=password>
        <div role=log aria-label=Feed style="height: 50px; overflow: auto"
            onscroll="say('scrolled')"><div style="height: 90px">News</div></div>
        <button draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card
        </button>
        <button ondragover="return false" ondrop="say(event.dataTransfer.getData('text'))">Bin
        </button> <input type=range aria-label=Price onchange="say(this.value)">
        <a href=/long>More</a>""",
    )
    site.routes["/long"] = page("Long", f"{filler}<p>The needle")
    trace = await work(
        *(("press", "@Code", "esc"), ("press", "ctrl+down"), ("press", "@Secret", "a")),
        *(("scroll", "@Feed", "down"), ("scroll", "@Feed", "down"), ("drag", "@Card", "@Bin")),
        *(("drag", "@Price", "+200,0"), ("click", "@More"), ("find", "", "the NEEDLE")),
    )
    said = "[falseEscape][trueControl][trueArrowDown][scrolled][card][100]"
    assert said in trace.actions[7].page
    assert results(trace)[2] == "Refused: a password may be typed only with type"
    assert results(trace)[4] == "Failed: it scrolls no further that way"
    assert results(trace)[8].startswith("Done. Matches: 1\npart 2: ")
    assert "needle" in trace.actions[9].page and "needle" not in trace.actions[8].page


async def test_only_the_tasks_own_files_are_uploaded(work, site, tmp_path_factory, scripted):
    folder = tmp_path_factory.mktemp("home")
    (given := folder / "photo.txt").write_text("For the task")
    (private := folder / "private.txt").write_text("Not for agents")
    show(
        site,
        """<input type=file id=pick hidden onchange="this.files[0].text().then(say)">
        <button onclick="pick.click()">Attach</button>""",
    )
    names = str(private), "private.txt", f"../{folder.name}/private.txt", "photo.txt"
    steps = ("click", "@Attach"), *(("upload", "@Attach", name) for name in names)
    trace = await work(*steps, upload=[given])
    refusal = "Refused: only this task's files may be uploaded: photo.txt"
    assert results(trace) == ["Done. It asks for a file: use upload", *[refusal] * 3, "Done"]
    assert '"[For the task]"' in trace.extracted_data
    assert scripted.asked("agent")[0]["files"] == ["photo.txt"]


@pytest.mark.parametrize("logins", [None, "state.json"])
async def test_with_vision_the_model_sees_and_clicks_points(work, site, scripted, tmp_path, logins):
    show(
        site,
        """<canvas onclick="say([event.x, event.y])" style="position: fixed; left: 500px; top: 0">
        </canvas><input style="position: fixed; left: 0; top: 500px" onchange="say(this.value)">""",
    )
    steps = ("click", "600, 90"), ("type", "20,510", "hi\n"), ("click", "9000,1")
    trace = await work(*steps, vision=True, storage_state=logins)
    assert "[600,90][hi]" in trace.extracted_data
    assert results(trace)[2] == "Failed: the screenshot is 1280 by 720 pixels"
    for _, _, request in scripted.calls:
        picture = request["messages"][1]["content"][1]["image_url"]["url"]
        assert picture.startswith("data:image/jpeg;base64,/9j/")
    kept = [] if logins else [f"step-0{number}.jpg" for number in range(4)]
    assert [action.screenshot for action in trace.actions if action.screenshot] == kept
    assert sorted(path.name for path in tmp_path.glob("*.jpg")) == kept
