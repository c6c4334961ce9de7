"""Libraries that convert the baseline's body."""

import inspect
import io
import sys
from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any, ClassVar

import msgspec

from wtb_async.drivers.converter import Converter, try_in_worker
from wtb_async.drivers.options import describe_options, read_options, refuse_unknown
from wtb_async.errors import InputError
from wtb_async.records.run import Identity
from wtb_async.tokens.counters import to_utf8

Keywords = Mapping[str, Any]

_TRIAL_PAGE = "<html><body><p>Ready.</p></body></html>"


class LibraryOptions(msgspec.Struct):
    options: dict[str, Any] = {}


def check_keywords(function: Callable[..., object], keywords: Keywords) -> None:
    kinds = {
        name: bool if str(parameter.annotation) == "bool | None" else type(parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
    }
    check_kinds(kinds, keywords)


def check_attributes(defaults: object, keywords: Keywords) -> None:
    """For a library whose options are the attributes of an object."""
    kinds = {name: type(value) for name, value in vars(defaults).items() if name[0] != "_"}
    check_kinds(kinds, keywords)


def check_kinds(kinds: Mapping[str, type], keywords: Keywords) -> None:
    """A library would take `include_links = "no"` for yes, so hold each to its default's type."""
    refuse_unknown(keywords, list(kinds))
    for key, value in keywords.items():
        kind = kinds[key]
        allowed = (int, float) if kind is float else (kind,)
        if kind in (bool, int, float) and type(value) not in allowed:
            raise InputError(f"bad value for `{key}`: expected {kind.__name__}")


class Library(Converter):
    table_keys = ()
    package: ClassVar[Identity]  # less its version
    function: ClassVar[str]  # what `convert` calls, by default with the page and the options

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._keywords = read_options(options, LibraryOptions).options
        self.deviations = describe_options(self._keywords)

    async def identify(self) -> Identity:
        from wtb_async.drivers.installed import package_version

        version = package_version(self.package.name)
        if self._keywords:
            await try_in_worker(self.warm_up, self.env)
        return msgspec.structs.replace(self.package, version=version)

    def warm_up(self) -> None:
        self._function = resolve_name(self.function)
        if self._keywords:
            self._check()
        self.convert(_TRIAL_PAGE, "https://trial.invalid/")

    def convert(self, html: str, url: str) -> str:
        return self._function(html, **self._keywords) or ""

    def _check(self) -> None:
        """Raises for an option that the library would not heed."""
        check_keywords(self._function, self._keywords)


class HtmlToMarkdown(Library):
    package = Identity(
        "html-to-markdown", "", "https://github.com/xberg-io/html-to-markdown", "MIT"
    )
    function = "html_to_markdown:ConversionOptions"

    def convert(self, html: str, url: str) -> str:
        import html_to_markdown

        options = self._function(**self._keywords) if self._keywords else None
        return html_to_markdown.convert(html, options).content or ""


class Trafilatura(Library):
    package = Identity("trafilatura", "", "https://github.com/adbar/trafilatura", "Apache-2.0")
    function = "trafilatura:extract"

    def convert(self, html: str, url: str) -> str:
        from trafilatura.deduplication import LRU_TEST

        LRU_TEST.clear()  # or it would take what it saw on other pages for duplicates
        return super().convert(html, url)


class MarkItDown(Library):
    package = Identity("markitdown", "", "https://github.com/microsoft/markitdown", "MIT")
    function = "markitdown:StreamInfo"
    env = {"ORT_DISABLE_TELEMETRY": "1"}  # of onnxruntime, which it depends on  # noqa: RUF012

    def warm_up(self) -> None:
        # With this package, it would fetch a video's transcript.
        sys.modules["youtube_transcript_api"] = None  # type: ignore[assignment]
        self._converter = resolve_name("markitdown:MarkItDown")()
        super().warm_up()

    def convert(self, html: str, url: str) -> str:
        # As in its own `convert(url)`, the URL picks a converter, such as the one for Wikipedia.
        kind = self._function(mimetype="text/html", extension=".html", charset="utf-8", url=url)
        page = io.BytesIO(to_utf8(html))
        return str(
            self._converter.convert_stream(page, stream_info=kind, **self._keywords).markdown
        )

    def _check(self) -> None:
        # It swallows any keyword, and this is the one that its own command line offers.
        check_keywords(lambda keep_data_uris=False: None, self._keywords)


class ReadabilityLxml(Library):
    package = Identity(
        "readability-lxml", "", "https://github.com/buriy/python-readability", "Apache-2.0"
    )
    function = "readability:Document"

    def convert(self, html: str, url: str) -> str:
        return str(self._function(html, **self._keywords).summary())


class Resiliparse(Library):
    package = Identity(
        "resiliparse", "", "https://github.com/chatnoir-eu/chatnoir-resiliparse", "Apache-2.0"
    )
    function = "resiliparse.extract.html2text:extract_plain_text"


class Html2Text(Library):
    package = Identity("html2text", "", "https://github.com/Alir3z4/html2text", "GPL-3.0-or-later")
    function = "html2text:HTML2Text"

    def convert(self, html: str, url: str) -> str:
        parser = self._function()
        vars(parser).update(self._keywords)
        return str(parser.handle(html))

    def _check(self) -> None:
        check_attributes(self._function(), self._keywords)


class Markdownify(Library):
    package = Identity(
        "markdownify", "", "https://github.com/matthewwithanm/python-markdownify", "MIT"
    )
    function = "markdownify:markdownify"

    def _check(self) -> None:
        defaults = resolve_name("markdownify:MarkdownConverter.DefaultOptions")
        check_attributes(defaults, self._keywords)
