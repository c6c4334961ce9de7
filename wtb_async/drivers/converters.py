"""Libraries that convert the baseline's body, run in worker processes that can be killed."""

import inspect
import io
import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, ClassVar

import msgspec

from wtb_async.drivers.base import Driver, Request, SharedWorkers, in_worker, utf8_of
from wtb_async.drivers.options import describe_options, read_options, refuse_unknown
from wtb_async.errors import InputError
from wtb_async.records.run import Identity
from wtb_async.runtime.limits import check_size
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
    _check_kinds(kinds, keywords)


def check_attributes(defaults: object, keywords: Keywords) -> None:
    """For a library whose options are the attributes of an object."""
    kinds = {name: type(value) for name, value in vars(defaults).items() if name[0] != "_"}
    _check_kinds(kinds, keywords)


def _check_kinds(kinds: Mapping[str, type], keywords: Keywords) -> None:
    """A library would take `include_links = "no"` for yes, so hold each to its default's type."""
    refuse_unknown(keywords, list(kinds))
    for key, value in keywords.items():
        kind = kinds[key]
        allowed = (int, float) if kind is float else (kind,)
        if kind in (bool, int, float) and type(value) not in allowed:
            raise InputError(f"bad value for `{key}`: expected {kind.__name__}")


async def try_in_worker(check: Callable[[], object], env: Mapping[str, str]) -> None:
    """Let the library judge its options before the run, without importing it here."""
    from wtb_async.runtime.worker_pool import CallError, WorkerPool

    async with WorkerPool(1, env=env) as pool:
        try:
            await pool.call(check)
        except CallError as error:
            raise InputError(f"`options`: {str(error).removeprefix('InputError: ')}") from None


class Converter(Driver):
    fetches = False
    package: ClassVar[Identity]  # less its version
    env: ClassVar[Mapping[str, str]] = {}

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._keywords = read_options(options, LibraryOptions).options
        self.deviations = describe_options(self._keywords)

    @staticmethod
    @abstractmethod
    def convert(html: str, url: str, keywords: Keywords) -> str:
        """Runs in a worker process."""

    @staticmethod
    @abstractmethod
    def check(keywords: Keywords) -> None:
        """Runs in a worker process, and raises for an option that the library would not heed."""

    async def identify(self) -> Identity:
        from wtb_async.drivers.installed import package_version

        version = package_version(self.package.name)
        if self._keywords:
            await try_in_worker(partial(self._warm_up, self._keywords), self.env)
        return msgspec.structs.replace(self.package, version=version)

    def _shares_workers(self) -> SharedWorkers:
        warm_up = partial(self._warm_up, self._keywords)
        return SharedWorkers(warm_up, self.env, self._convert_utf8, self._keywords)

    async def render(self, request: Request) -> bytes:
        arguments = utf8_of(request), request.final_url, self._keywords, request.max_bytes
        return await in_worker(request, self._convert_utf8, *arguments)

    @classmethod
    def _warm_up(cls, keywords: Keywords) -> None:
        if keywords:
            cls.check(keywords)
        cls.convert(_TRIAL_PAGE, "https://trial.invalid/", keywords)

    @classmethod
    def _convert_utf8(cls, utf8: bytes, url: str, keywords: Keywords, max_bytes: int) -> bytes:
        output = to_utf8(cls.convert(utf8.decode(), url, keywords))
        check_size(len(output), max_bytes)
        return output


class HtmlToMarkdown(Converter):
    package = Identity(
        "html-to-markdown", "", "https://github.com/xberg-io/html-to-markdown", "MIT"
    )

    @staticmethod
    def convert(html: str, url: str, keywords: Keywords) -> str:
        import html_to_markdown

        options = html_to_markdown.ConversionOptions(**keywords) if keywords else None
        return html_to_markdown.convert(html, options).content or ""

    @staticmethod
    def check(keywords: Keywords) -> None:
        import html_to_markdown

        check_keywords(html_to_markdown.ConversionOptions, keywords)


class Trafilatura(Converter):
    package = Identity("trafilatura", "", "https://github.com/adbar/trafilatura", "Apache-2.0")

    @staticmethod
    def convert(html: str, url: str, keywords: Keywords) -> str:
        import trafilatura

        # What it has seen on other pages, it would leave out of this one as a duplicate.
        trafilatura.deduplication.LRU_TEST.clear()
        text: str | None = trafilatura.extract(html, **keywords)
        return text or ""

    @staticmethod
    def check(keywords: Keywords) -> None:
        import trafilatura

        check_keywords(trafilatura.extract, keywords)


class MarkItDown(Converter):
    package = Identity("markitdown", "", "https://github.com/microsoft/markitdown", "MIT")
    env: ClassVar = {"ORT_DISABLE_TELEMETRY": "1"}  # of onnxruntime, which it depends on

    @staticmethod
    def convert(html: str, url: str, keywords: Keywords) -> str:
        converter = _markitdown()
        from markitdown import StreamInfo

        # As in its own `convert(url)`, the URL picks a converter, such as the one for Wikipedia.
        kind = StreamInfo(mimetype="text/html", extension=".html", charset="utf-8", url=url)
        page = io.BytesIO(to_utf8(html))
        markdown: str = converter.convert_stream(page, stream_info=kind, **keywords).markdown
        return markdown

    @staticmethod
    def check(keywords: Keywords) -> None:
        # It swallows any keyword, and this is the one that its own command line offers.
        check_keywords(lambda keep_data_uris=False: None, keywords)


@cache
def _markitdown() -> Any:
    # With this package, it would fetch a video's transcript.
    sys.modules["youtube_transcript_api"] = None  # type: ignore[assignment]
    import markitdown

    return markitdown.MarkItDown()


class ReadabilityLxml(Converter):
    package = Identity(
        "readability-lxml", "", "https://github.com/buriy/python-readability", "Apache-2.0"
    )

    @staticmethod
    def convert(html: str, url: str, keywords: Keywords) -> str:
        import readability

        article: str = readability.Document(html, **keywords).summary()
        return article

    @staticmethod
    def check(keywords: Keywords) -> None:
        import readability

        check_keywords(readability.Document, keywords)


class Resiliparse(Converter):
    package = Identity(
        "resiliparse", "", "https://github.com/chatnoir-eu/chatnoir-resiliparse", "Apache-2.0"
    )

    @staticmethod
    def convert(html: str, url: str, keywords: Keywords) -> str:
        from resiliparse.extract.html2text import extract_plain_text

        text: str = extract_plain_text(html, **keywords)
        return text

    @staticmethod
    def check(keywords: Keywords) -> None:
        from resiliparse.extract.html2text import extract_plain_text

        check_keywords(extract_plain_text, keywords)


class Html2Text(Converter):
    package = Identity("html2text", "", "https://github.com/Alir3z4/html2text", "GPL-3.0-or-later")

    @staticmethod
    def convert(html: str, url: str, keywords: Keywords) -> str:
        import html2text

        parser = html2text.HTML2Text()
        vars(parser).update(keywords)
        markdown: str = parser.handle(html)
        return markdown

    @staticmethod
    def check(keywords: Keywords) -> None:
        import html2text

        check_attributes(html2text.HTML2Text(), keywords)


class Markdownify(Converter):
    package = Identity(
        "markdownify", "", "https://github.com/matthewwithanm/python-markdownify", "MIT"
    )

    @staticmethod
    def convert(html: str, url: str, keywords: Keywords) -> str:
        import markdownify

        markdown: str = markdownify.markdownify(html, **keywords)
        return markdown

    @staticmethod
    def check(keywords: Keywords) -> None:
        import markdownify

        check_attributes(markdownify.MarkdownConverter.DefaultOptions, keywords)
