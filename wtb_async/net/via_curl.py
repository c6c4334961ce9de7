"""One request through the real curl, under the same limits and guards."""

import os
import re
import uuid
from pathlib import Path

from wtb_async.errors import InputError, LocalError, SessionError
from wtb_async.net.addresses import UnreachableError
from wtb_async.net.request import Hop, location, note_connected
from wtb_async.records.failure import Code
from wtb_async.records.response import Headers, Response
from wtb_async.runtime.limits import check_size, temporary_folder_is_full
from wtb_async.runtime.programs import Completed, describe_exit, run_program

_STATUS_LINE = re.compile(r"HTTP/[\d.]+ +(\d{3})", re.IGNORECASE)
# curl's exit statuses, from its manual.
_FAILURES = {
    18: (Code.PROTOCOL, "The reply was cut short"),
    35: (Code.TLS, "TLS handshake failed"),
    51: (Code.TLS, "Invalid TLS certificate"),
    52: (Code.PROTOCOL, "The server closed the connection without a reply"),
    56: (Code.PROTOCOL, "The reply was cut short"),
    60: (Code.TLS, "Invalid TLS certificate"),
}
_UNREACHABLE = {5, 6, 7, 28, 97}
_WRITE_FAILED = 23
_TOO_LARGE = 63
_BAD_CA_FILE = 77


async def request(hop: Hop, curl: str, scratch: Path) -> Response:
    head_path = scratch / uuid.uuid4().hex
    # The proxy goes by variable, since its password would show among the arguments.
    env = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    if hop.proxy:
        env["all_proxy"] = str(hop.proxy)
    done = None
    try:
        done = await run_program(_argv(hop, curl, head_path), max_bytes=hop.max_bytes, env=env)
        head = head_path.read_text("latin-1") if head_path.exists() else ""
    finally:
        if not (done and done.exit_status in _UNREACHABLE):
            note_connected()
        head_path.unlink(missing_ok=True)
    # curl does not notice that it could not write the head.
    if not done.exit_status and (not head or ("\n\n" not in head and temporary_folder_is_full())):
        raise LocalError(f"curl could not write to the temporary folder {scratch.parent}")
    http_status, headers = _parse_last_head(head)
    response = Response(
        url=str(hop.url),
        http_status=http_status,
        headers=headers,
        body=done.stdout,
        fetched_with="curl",
    )
    if done.exit_status and not location(response):
        raise _classify(done, hop)
    return response


def _argv(hop: Hop, curl: str, head_path: Path) -> list[str]:
    # -q must come first: it keeps the user's .curlrc out.
    argv = [curl, "-q", "-sS", "--globoff", "--proto", "=http,https"]
    argv += ["--dump-header", str(head_path), "--max-filesize", str(hop.max_bytes)]
    for name, value in hop.headers.items():
        argv += ["-H", f"{name}: {value}"]
    if hop.addresses and ":" not in (hop.url.raw_host or ""):
        pinned = ",".join(f"[{a}]" if a.version == 6 else str(a) for a in hop.addresses)
        argv += ["--resolve", f"{hop.url.raw_host}:{hop.url.port}:{pinned}"]
    return [*argv, "--url", str(hop.url)]


def _parse_last_head(dump: str) -> tuple[int, Headers]:
    """The dump also holds any 1xx head and a proxy's answer to CONNECT."""
    http_status = 0
    headers: list[tuple[str, str]] = []
    for line in re.sub(r"\n[ \t]+", " ", dump).split("\n"):  # a header may be folded
        if status := _STATUS_LINE.match(line):
            http_status, headers = int(status[1]), []
        elif ":" in line:
            name, _, value = line.partition(":")
            headers.append((name, value.strip(" \t")))
    return http_status, tuple(headers)


def _classify(done: Completed, hop: Hop) -> Exception:
    detail = done.stderr_tail or f"curl ended with {describe_exit(done.exit_status)}"
    if done.exit_status == _TOO_LARGE:
        check_size(hop.max_bytes + 1, hop.max_bytes)
    if done.exit_status == _BAD_CA_FILE:
        return InputError(f"curl cannot read the certificates that it is told to trust: {detail}")
    if done.exit_status == _WRITE_FAILED or done.exit_status < 0:
        return LocalError(detail)
    if done.exit_status in _UNREACHABLE or "CONNECT tunnel" in detail:
        return UnreachableError(Code.CONNECT, "Connection failed", detail, conclusive=False)
    code, reason = _FAILURES.get(done.exit_status, (Code.PROTOCOL, "Malformed HTTP reply"))
    return SessionError(code, reason, detail)
