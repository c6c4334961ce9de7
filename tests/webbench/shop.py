"""A small shop with real state, and a way to script an agent through it."""

import json
import re
from urllib.parse import parse_qs

from tests.webbench.support import accept_posts, posted, step

SESSION = "s3ss10n-c00k1e-value"
PRICES = "item,price\nKettle,24.50\nToaster,31.00\n"
MANUAL = b"%PDF-1.4\n\0 Kettle manual"
CHALLENGE = (
    403,
    {"Content-Type": "text/html", "cf-mitigated": "challenge"},
    "<title>Just a moment...</title><p>Enable JavaScript and cookies to continue</p>",
)


def page(title, body):
    return f"<!doctype html><title>{title}</title><main><h1>{title}</h1>{body}</main>"


def redirect(url):
    return 303, {"Location": url}, ""


class Shop:
    def __init__(self, site):
        self.url = site.url("/")
        self.lists, self.basket, self.logins = [], {"Kettle": 1, "Toaster": 1}, []
        accept_posts(site)
        site.routes |= {
            "/": page(
                "Corner Shop",
                '<a href="/kettle">Kettle</a> <a href="/lists">Wish lists</a> '
                '<a href="/basket">Basket</a> <a href="/account">Account</a> '
                '<a href="/prices">Price list</a> <a href="/feed">Feed</a>',
            ),
            "/kettle": page("Kettle", "<p>Boils 1.7 litres. Price: £24.50.</p>"),
            "/feed": page(
                "Feed",
                '<div style="height:3000px">Old news</div><script>onscroll = () => '
                "{ document.querySelector('h1').textContent = 'Fresh news' }</script>",
            ),
            "/prices": (
                200,
                {"Content-Disposition": 'attachment; filename="../../-price list;$(x).csv"'},
                PRICES,
            ),
            "/manual.pdf": (200, {"Content-Type": "application/pdf"}, MANUAL),
            "/lists": self._lists,
            "/basket": self._basket,
            "/account": self._account,
            "/login": self._login,
        }

    @staticmethod
    def _form(handler):
        return {name: values[0] for name, values in parse_qs(posted(handler).decode()).items()}

    def _lists(self, handler):
        if form := self._form(handler):
            self.lists.append(form["name"])
            return redirect("/lists")
        made = "".join(f"<p>List: {name}</p>" for name in self.lists)
        return page("Wish lists", f'{made}<form method=post><input name=name aria-label="Name">')

    def _basket(self, handler):
        if form := self._form(handler):
            if "remove" in form:
                del self.basket[form["remove"]]
            else:
                self.basket["Kettle"] = int(form["count"])
            return redirect("/basket")
        return page(
            "Basket",
            "".join(f"<p>{count} x {name}</p>" for name, count in self.basket.items())
            + '<form method=post><select name=count aria-label="Kettles"><option>1<option>3'
            "</select><button>Update</button></form>"
            "<form method=post onsubmit=\"return confirm('Sure?')\">"
            "<button name=remove value=Toaster>Remove toaster</button></form>",
        )

    def _account(self, handler):
        if SESSION in handler.headers.get("Cookie", ""):
            return page("Account", f"<p>Hello, Ada. Your session is {SESSION}.</p>")
        return redirect("/login")

    def _login(self, handler):
        if form := self._form(handler):
            self.logins.append(form)
        return page(
            "Sign in",
            "<p>Please sign in to continue.</p><form method=post>"
            '<input name=user aria-label="Email">'
            '<input type=password name=password aria-label="Password">'
            "<button>Sign in</button></form>",
        )


class Checkout:
    """An order that takes every kind of widget. `received` is what reached the server."""

    _HOME = """
        <style>nav a { display: none } nav:hover a { display: inline }</style>
        <nav><span role=button>Services</span> <a href="/invoice">Invoice</a></nav>
        <input aria-label="Town" onkeyup="clearTimeout(this.due); this.due = setTimeout(
            async () => towns.innerHTML = await (await fetch('/towns')).text(), 300)">
        <div id=towns></div>
        <button onclick="const w = window.open();
            setTimeout(() => w.location = '/gift', 300)">Gift</button>
        <input type=file aria-label="Signed invoice" onchange="tell('file', this.files[0])">
        <button onclick="tell('name', prompt('Name the order', 'Order 1'))">Name</button>
        <button onclick="confirm('Cancel it all?') && tell('cancelled', 'yes')">Cancel</button>
        <div style="position: fixed; inset: 0; background: #0008" id=cookies>
            <button onclick="cookies.remove(); tell('cookies', 'no')">No cookies</button></div>
    """
    _TELL = """<script>
        const tell = (key, body) => fetch('/tell', {method: 'POST', body, headers: {key}})
    </script>"""

    def __init__(self, site):
        self.url, self.received = site.url("/"), []
        accept_posts(site)
        site.routes |= {
            "/": page("Checkout", self._HOME + self._TELL),
            "/towns": "<button onclick=\"tell('town', 'Leeds')\">Leeds</button>",
            "/gift": page(
                "Gift", f"<button onclick=\"tell('gift', 'wrap')\">Wrap</button>{self._TELL}"
            ),
            "/invoice": (200, {"Content-Disposition": "attachment; filename=invoice.csv"}, PRICES),
            "/tell": self._tell,
        }

    def _tell(self, handler):
        self.received.append((handler.headers["key"], posted(handler).decode()))
        return "Thanks"


def ref_of(label, content):
    """The ref of the first element that has `label` as its name or its text."""
    name = re.escape(label)
    found = re.search(rf'"{name}"[^\n]*?\[ref=(\w+)\]|\[ref=(\w+)\][^\n]*: {name}$', content, re.M)
    return found[found.lastindex] if found else "missing"


def follow(scripts, *, insistent=False):
    """An agent that plays each task's steps, and writes an element's ref in place of "@Label".

    If it is `insistent` it repeats a step that failed, as a model would on a slow machine.
    """

    def agent(message):
        steps, content = scripts[message["task"]], message["page"]["content"]
        results = [action.get("result", "") for action in message["actions"][1:]]
        number = sum(not (insistent and each.startswith("Failed")) for each in results)
        if number >= len(steps):
            return step("answer", text=content)

        def resolved(value):
            if isinstance(value, dict):
                return json.dumps({name: resolved(each) for name, each in value.items()})
            is_label = isinstance(value, str) and value.startswith("@")
            return ref_of(value[1:], content) if is_label else value

        return step(*map(resolved, steps[number]))

    return agent
