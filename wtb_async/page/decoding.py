"""The one rule for turning a body into text."""

from w3lib.encoding import html_to_unicode

from wtb_async.records.response import Response


def decode(response: Response) -> tuple[str, str]:
    """The charset and the text."""
    return html_to_unicode(response.header("content-type"), response.body)
