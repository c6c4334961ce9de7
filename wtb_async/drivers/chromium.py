"""Finding Chromium, and starting one that another program drives through DevTools."""

import os
import shutil
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from subprocess import DEVNULL

import anyio

from wtb_async.drivers.installed import find_program, program_version
from wtb_async.errors import ToolUnavailableError
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.programs import child, describe_exit

START_TIMEOUT_S = 90
QUIET_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--component-updater=url-source=about:blank",  # some components update despite that flag
    "--no-pings",
    # WebRTC would go around a proxy. The headless shell knows the rule by the second name.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
# Chromium refuses to run as root with its sandbox on.
SANDBOX_FLAGS = ["--no-sandbox"] if sys.platform == "linux" and os.geteuid() == 0 else []

_VARIABLE = "WTB_CHROMIUM"
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_REMEDY = f"install Chromium, run `playwright install chromium`, or set {_VARIABLE}"
_FLAGS = (
    "--headless",
    "--remote-debugging-port=0",
    "--no-first-run",
    "--allow-browser-signin=false",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-popup-blocking",
    "--disable-sync",
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    "--disable-features=AutofillServerCommunication,HttpsUpgrades,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,Translate",
    "--password-store=basic",
    "--use-mock-keychain",
)


async def find_chromium() -> str:
    """Chromium's path: from the variable, PATH or Playwright's own download, in that order."""
    if named := os.environ.get(_VARIABLE):
        return find_program(named, f"{_VARIABLE} names {named}, which is not a program")
    if path := next(filter(None, map(shutil.which, _PROGRAMS)), None):
        return path
    if find_spec("playwright"):
        from playwright.async_api import async_playwright

        async with async_playwright() as playwright:
            return find_program(playwright.chromium.executable_path, _REMEDY)
    raise ToolUnavailableError(_REMEDY)


async def describe_chromium(path: str) -> list[str]:
    """A deviation, unless this is the build that Playwright ships with."""
    if "ms-playwright" in path:
        return []
    version = await program_version([path, "--version"])
    return [f"The browser was Chromium {version}, not the build that the tool downloads."]


@asynccontextmanager
async def launched(path: str, flags: Sequence[str]) -> AsyncIterator[tuple[str, str]]:
    """Gives the URL of its DevTools server, and the path of the browser's WebSocket there."""
    with scratch_folder() as profile:
        argv = [path, *_FLAGS, *QUIET_FLAGS, *SANDBOX_FLAGS, *flags, f"--user-data-dir={profile}"]
        env = {**os.environ, "TMPDIR": str(profile)}
        async with child([*argv, "about:blank"], env=env, stdout=DEVNULL) as browser:
            address: list[str] = []
            with anyio.move_on_after(START_TIMEOUT_S):
                while len(address) < 2 and browser.returncode is None:
                    await anyio.sleep(0.02)
                    with suppress(FileNotFoundError):
                        address = (profile / "DevToolsActivePort").read_text().split()
            if len(address) < 2:
                status = browser.returncode
                how = "no answer" if status is None else describe_exit(status)
                raise ToolUnavailableError(f"{path} does not start: {how}")
            yield f"http://127.0.0.1:{address[0]}", address[1]
