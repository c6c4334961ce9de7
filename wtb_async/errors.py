"""Every error that the package raises on purpose."""

from wtb_async.records.failure import Code


class WtbError(Exception):
    """The root of our errors. Its message is written for the user."""


class InputError(WtbError):
    """A flag, file or setting cannot be used. Commands exit with status 2."""


class ToolUnavailableError(InputError):
    """A tool cannot run here. The message says what would make it ready."""


class LocalError(WtbError):
    """This machine ran out of something or is offline, which is no site's failure."""


class AccountError(WtbError):
    """A vendor refuses the key or has no credit for it. The tool stops; no session fails."""


class ForbiddenError(AccountError):
    """An API forbids the call, which may be about the key or about this one request."""

    def __init__(self, reply: str) -> None:
        super().__init__(f"the API refuses the key ({reply})")
        self.reply = reply


class VendorBusyError(WtbError):
    """A vendor's API wants the call repeated later. The engine waits, off the clock."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class VendorFaultError(VendorBusyError):
    """The API broke on this call, which may be an outage or something about this one request."""

    others_served = False  # set once it is given up on: true if the API served others meanwhile


class SessionError(WtbError):
    """One session failed. `reason` is fit to publish; `detail` is the evidence for it."""

    def __init__(self, code: Code, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.code = code
        self.reason = reason
        self.detail = detail


class SiteError(SessionError):
    """The tool worked, and reports that the site did not."""

    def __init__(
        self, detail: str, *, http_status: int | None = None, unresolved: bool = False
    ) -> None:
        if unresolved:
            super().__init__(Code.DNS, "The tool could not resolve the site's name", detail)
        elif http_status is None:
            super().__init__(Code.CONNECT, "The tool could not reach the site", detail)
        else:
            super().__init__(Code.HTTP_STATUS, f"HTTP {http_status}", detail)
        self.http_status = http_status


class TooLargeToScoreError(SessionError):
    """A page or an output is scored whole or not at all."""

    def __init__(self, limit: int, what: str) -> None:
        super().__init__(Code.TOO_LARGE, f"Too large to score, with over {limit:,} {what}")


class ToolError(SessionError):
    """The tool failed on this page."""

    def __init__(self, detail: str) -> None:
        super().__init__(Code.TOOL_ERROR, "The tool failed", detail)


class RejectedError(ToolError):
    """An API turned the call down: for this page, or because every call is set up wrongly."""


class SharedCrashError(SessionError):
    """Something that sessions share has died, and any one of them may have caused it."""

    def __init__(self, detail: str) -> None:
        super().__init__(Code.CRASH, "The browser crashed", detail)


class CounterMismatchError(WtbError):
    """tiktoken contradicts the native counter, which voids the run's native counts."""
