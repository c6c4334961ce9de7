"""Why a session failed, and whose fault that was."""

from enum import StrEnum


class Side(StrEnum):
    """Which half of the measurement failed."""

    BASELINE = "baseline"
    TOOL = "tool"
    HARNESS = "harness"


class Code(StrEnum):
    """Why a session failed."""

    # No usable reply
    DNS = "dns"
    CONNECT = "connect"
    TLS = "tls"
    TIMEOUT = "timeout"
    PROTOCOL = "protocol"
    REDIRECT = "redirect"
    HTTP_STATUS = "http_status"
    # Refused by us
    TOO_LARGE = "too_large"
    PRIVATE_ADDRESS = "private_address"
    ROBOTS = "robots"
    NOT_ARCHIVED = "not_archived"
    # A reply that is not content
    CHALLENGE = "challenge"
    ERROR_PAGE = "error_page"
    CONSENT_WALL = "consent_wall"
    LOGIN_WALL = "login_wall"
    PARKED = "parked"
    SHARED_PAGE = "shared_page"
    SCRIPT_SHELL = "script_shell"
    EMPTY = "empty"
    NOT_A_PAGE = "not_a_page"
    # Software
    TOOL_ERROR = "tool_error"
    CRASH = "crash"


class Trouble(StrEnum):
    """What was wrong on the measuring machine, so that an attempt was made again."""

    OUTAGE = "outage"
    RESOLVER = "resolver"
    LINK = "link"  # filled by our own fetches
    SLEEP = "sleep"
    SHORTAGE = "shortage"  # of files, ports, memory or temporary space
