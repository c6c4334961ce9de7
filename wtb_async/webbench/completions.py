"""Chat completions: writing a request, and reading replies and errors as providers send them."""

import base64
import json
import mimetypes
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from wtb_async.errors import AccountError, VendorBusyError, VendorFaultError
from wtb_async.net.api_client import Reply, retry_after_s
from wtb_async.webbench.records import Tokens

T = TypeVar("T")

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large)|too many tokens|max_new_tokens`? must be <="
    r"|maximum (number of tokens|(model|prompt) length)|`inputs` must have less than",
    re.IGNORECASE,
)
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')
_SENTENCE_END = re.compile(r"[ \t]*(?:[.`\r\n]|$)")
_MAX_PROSE_CHARS = 50_000


def object_schema(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """An object as strict structured output wants it: every key required, and no other."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def as_json(data: object) -> str:
    """Text from pages and agents reaches a model only as JSON values, which it cannot leave.

    Servers turn a chat template's `<|markers|>` into control tokens, so those are escaped too.
    """
    return msgspec.json.encode(data).decode().replace("<|", "\\u003c|")


def data_url(path: Path) -> str:
    encoded = base64.b64encode(path.read_bytes()).decode()
    return f"data:{mimetypes.guess_type(path)[0]};base64,{encoded}"


@dataclass(frozen=True)
class Prompt:
    instructions: str
    message: str
    schema_name: str
    schema: Mapping[str, Any]
    image_urls: Sequence[str] = ()

    def request(self, model: str) -> dict[str, Any]:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in self.image_urls]
        parts = [{"type": "text", "text": self.message}, *images]
        return {
            "model": model,
            "messages": [
                {"role": "system", "content": self.instructions},
                {"role": "user", "content": parts if images else self.message},
            ],
            "temperature": 0,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": self.schema_name, "strict": True, "schema": self.schema},
            },
        }

    @property
    def text(self) -> str:
        return self.instructions + self.message

    def holds(self, quotation: str) -> bool:
        return as_json(quotation)[1:-1] in self.message


class Completion(NamedTuple):
    text: str = ""
    tokens: Tokens | None = None
    refusal: str | None = None
    cut_off: bool = False


def read_completion(reply: Reply) -> Completion | None:
    body = reply.json()
    choice = _at(body, "choices", 0)
    message, ending = _at(choice, "message"), str(_at(choice, "finish_reason"))
    # Gemini adds its reason, as in "content_filter: PROHIBITED_CONTENT", and may send no message.
    filtered = ending.startswith("content_filter")
    if not (filtered or isinstance(message, dict)):
        return None
    content = _at(message, "content")
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    texts = (_at(part, "text") for part in parts if _at(part, "type") == "text")
    refusal = _at(message, "refusal") or _at(parts, 0, "refusal")
    if filtered and not refusal:
        refusal = f"a content filter stopped the reply ({ending})"
    return Completion(
        "".join(text for text in texts if isinstance(text, str)),
        _reported_tokens(_at(body, "usage")),
        str(refusal) if refusal else None,
        ending == "length",
    )


def _reported_tokens(usage: Any) -> Tokens | None:
    try:
        read = usage["prompt_tokens"]
        # Gemini bills its thinking, and shows it only in the total.
        written = max(usage["completion_tokens"], (usage.get("total_tokens") or 0) - read)
        tokens = msgspec.convert({"input": read, "output": written}, Tokens)
    except (LookupError, TypeError, msgspec.ValidationError):
        return None
    return tokens if tokens.input else None  # some servers fill the field with zeros


def with_true_status(reply: Reply) -> Reply:
    """OpenRouter sends its 200 before the model starts, so a later error is only in the body."""
    if reply.status != 200:
        return reply
    error = _error(reply)
    if not error and _at(reply.json(), "choices", 0, "finish_reason") != "error":
        return reply
    code = str(_at(error, "code"))
    status = 400 if is_too_long(reply) else 502
    if re.fullmatch("[45][0-9][0-9]", code) and status != 400:
        status = int(code)
    return Reply(status, reply.headers, msgspec.json.encode({"error": error or "no cause given"}))


def raise_unless_about_request(reply: Reply) -> None:
    """Raise for what speaks of the account or the API. The rest concerns this request alone."""
    status, error = reply.status, _error(reply)
    if status == 429 and b"insufficient_quota" in reply.body:
        raise AccountError(f"the account has no credit left ({reply.describe()})")
    # Moderation answers 403, and a request above a minute's allowance 429 however long we wait.
    if status == 403 or (status == 429 and b"Request too large" in reply.body):
        return
    in_flight = _at(error, "metadata", "limit_source") == "openrouter_in_flight_budget"
    if status == 429 or (status == 402 and in_flight):
        raise VendorBusyError(f"the API answered {reply.describe()}", _asked_wait_s(reply))
    if status == 408:
        raise VendorFaultError(f"the API answered {reply.describe()}")
    reply.raise_if_refused()
    if status == 404:
        raise AccountError(f"check --base-url and the model's name ({reply.describe()})")


def is_too_long(reply: Reply) -> bool:
    # Not a 403, which quotes the page that it objects to.
    if reply.status in (403, 413):
        return reply.status == 413
    return _TOO_LONG.search(str(_error(reply) or reply.describe())) is not None


def _asked_wait_s(reply: Reply) -> float | None:
    details = _at(_error(reply), "details")
    for detail in details if isinstance(details, list) else []:
        if delay := re.fullmatch(r"([0-9]+(\.[0-9]+)?)s", str(_at(detail, "retryDelay"))):
            return float(delay[1])
    return retry_after_s(reply.headers)


def _error(reply: Reply) -> Any:
    body = reply.json()
    return _at(body, "error") or _at(body, 0, "error") or _at(body, "choices", 0, "error")


def _at(value: Any, *path: str | int) -> Any:
    with suppress(LookupError, TypeError):
        for key in path:
            value = value[key]
        return value
    return None


def decode_reply(text: str, kind: type[T], is_quoted: Callable[[str], bool]) -> T:
    """The whole text as JSON, or else the last fenced block or object in it that fits `kind`.

    JSON in the middle of a sentence, or quoted from the prompt, is not the model's own answer.
    Raises ValueError with the cause.
    """
    prose = text.rpartition("</think>")[2][-_MAX_PROSE_CHARS:]
    problem = ""
    for candidate in chain([text], filterfalse(is_quoted, _embedded(prose))):
        try:
            return msgspec.json.decode(candidate, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            if not problem or isinstance(error, msgspec.ValidationError):
                problem = str(error)
    raise ValueError(problem)


def _embedded(prose: str) -> Iterator[str]:
    yield from map(str.strip, reversed(_FENCED.findall(prose)))
    objects, end, decoder = [], 0, json.JSONDecoder()
    while start := _OBJECT_START.search(prose, end):
        try:
            end = decoder.raw_decode(prose, start.start())[1]
            if _SENTENCE_END.match(prose, end):
                objects.append(prose[start.start() : end])
        except json.JSONDecodeError as error:
            # What lies within a broken object is a part of it, and no reply.
            end = max(error.pos, start.end())
        except (RecursionError, ValueError):
            break
    yield from reversed(objects)
