"""Keeping secrets out of text that we store or print."""

import os
import re

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s@]{1,512}@")
# Shorter values, such as "1" or "false", are switches and would garble ordinary text.
_MIN_SECRET_CHARS = 8
_MASK = "[redacted]"

_declared: set[str] = set()


def declare_secret(value: str) -> None:
    """Mask this value from now on, whatever its variable is called."""
    if value:
        _declared.add(value)


def redact(text: str) -> str:
    """Mask declared secrets, the values of secret-looking variables, and logins in URLs."""
    named = (os.environ[name] for name in os.environ if _SECRET_NAME.search(name))
    secrets = _declared.union(value for value in named if len(value) >= _MIN_SECRET_CHARS)
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, _MASK)
    return without_login(text)


def without_login(text: str) -> str:
    return _URL_LOGIN.sub("", text)
