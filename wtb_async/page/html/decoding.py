"""The one rule for turning a body into text."""

from w3lib.encoding import html_to_unicode

from wtb_async.records.response import Response


def decode(response: Response) -> tuple[str, str]:
    """The charset and the text."""
    return html_to_unicode(response.header("content-type"), response.body)


def to_counted_text(response: Response) -> tuple[str, bytes]:
    """The charset, and the text in UTF-8. That is the body itself wherever it can be."""
    charset, text = decode(response)
    unchanged = charset == "utf-8" and "\ufffd" not in text and response.body[:1] != b"\xef"
    return charset, response.body if unchanged else text.encode(errors="replace")
