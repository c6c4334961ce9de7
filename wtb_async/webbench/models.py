"""Asking a model for JSON through an OpenAI-compatible endpoint."""

import base64
import mimetypes
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import anyio
import msgspec

from wtb_async.errors import (
    AccountError,
    InputError,
    SessionError,
    VendorBusyError,
    VendorFaultError,
    WtbError,
)
from wtb_async.net.api_client import Reply, VendorClient, api_url, read_key
from wtb_async.net.pacing import Retrier
from wtb_async.tokens.counters import count_tokens
from wtb_async.webbench.records import Tokens, Usage

T = TypeVar("T")

KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"
DEFAULT_BASE_URL = "https://api.openai.com/v1"

_CALL_TIMEOUT_S = 300
_MAX_REPLY_BYTES = 4 * 2**20
_MIN_KEY_CHARS = 8
# Some servers and reasoning models refuse these, and the prompts do without them.
_OPTIONAL = ("temperature", "response_format")
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large)|too many tokens|maximum number of tokens",
    re.IGNORECASE,
)
_FENCED = re.compile(r"(?:<think>.*?</think>\s*)?(?:```(?:json)?(.*)```|(.*))", re.DOTALL)


class EndpointError(WtbError):
    """The endpoint cannot serve the run, which is no task's failure."""


class BudgetSpentError(WtbError):
    """`--max-tokens` is reached."""


class ModelError(WtbError):
    """The endpoint works, but not on this one request."""


class PromptTooLongError(ModelError):
    pass


class UnreadableReplyError(ModelError):
    pass


class Budget:
    def __init__(self, max_tokens: int | None) -> None:
        self._max_tokens = max_tokens
        self.spent_tokens = 0

    def check(self) -> None:
        if self._max_tokens is not None and self.spent_tokens >= self._max_tokens:
            raise BudgetSpentError(f"--max-tokens is reached: {self.spent_tokens:,} were spent.")


def object_schema(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """An object as strict structured output wants it: every key required, and no other."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _as_json(data: object) -> str:
    """Text from pages and agents reaches a model only as JSON values, which it cannot leave.

    Servers turn a chat template's `<|markers|>` into control tokens, so those are escaped too.
    """
    return msgspec.json.encode(data).decode().replace("<|", "\\u003c|")


def _image_part(path: Path) -> dict[str, Any]:
    kind, encoded = mimetypes.guess_type(path)[0], base64.b64encode(path.read_bytes()).decode()
    return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{encoded}"}}


class Endpoint:
    def __init__(self, client: VendorClient, base_url: str | None, budget: Budget) -> None:
        given = base_url or os.environ.get(URL_VARIABLE)
        self.base_url = api_url(
            given or DEFAULT_BASE_URL, "--base-url" if base_url else URL_VARIABLE
        )
        key = os.environ.get(KEY_VARIABLE, "").strip()
        # Local servers take a stand-in such as "none". Masking that would garble the traces.
        if len(key) >= _MIN_KEY_CHARS or not key.isalnum():
            key = read_key(KEY_VARIABLE)
        if not (given or key):
            raise InputError(f"Set {KEY_VARIABLE}, or name another endpoint with --base-url")
        path = self.base_url.path.rstrip("/").removesuffix("/chat/completions")
        self._url = self.base_url.with_path(f"{path}/chat/completions", keep_query=True)
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = client
        self._retrier = Retrier()
        self.budget = budget

    async def post(
        self, body: Mapping[str, Any], off_clock: Callable[[], AbstractContextManager[object]]
    ) -> Reply:
        """Waits out a busy endpoint, boundedly. Raises VendorFaultError if it keeps breaking."""

        async def wait(pause_s: float | None) -> None:
            with off_clock():
                await self._retrier.wait(pause_s)

        try:
            return await self._retrier.call(lambda: self._post_once(body), wait)
        except AccountError as error:
            raise EndpointError(f"The model endpoint cannot be used: {error}") from None

    async def _post_once(self, body: Mapping[str, Any]) -> Reply:
        with anyio.move_on_after(_CALL_TIMEOUT_S):
            reply = await self._client.call(
                "POST", self._url, max_bytes=_MAX_REPLY_BYTES, headers=self._headers, json=body
            )
            if reply.status == 429 and b"insufficient_quota" in reply.body:
                raise AccountError(f"the account has no credit left ({reply.describe()})")
            reply.raise_if_refused()
            if reply.status == 404:
                raise AccountError(f"check --base-url and the model's name ({reply.describe()})")
            if reply.status == 200 and _content(reply.json()) is None:
                raise VendorFaultError(f"the reply is not a chat completion ({reply.describe()})")
            return reply
        raise VendorBusyError(f"no reply came in {_CALL_TIMEOUT_S} s")


class Model:
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self.name = name
        self._endpoint = endpoint
        self._refused: set[str] = set()

    async def check(self) -> None:
        """Raises EndpointError unless the model answers a very small request."""
        schema = object_schema(ready={"type": "boolean"})
        prompt = "This is a connection test. Reply in JSON.", 'Say {"ready": true}.'
        try:
            await self._complete(*prompt, "check", schema, Usage(), nullcontext)
        except (ModelError, VendorFaultError) as error:
            raise EndpointError(f"The model {self.name} cannot be used: {error}") from None

    async def ask(
        self,
        instructions: str,
        data: object,
        kind: type[T],
        schema: Mapping[str, Any],
        usage: Usage,
        off_clock: Callable[[], AbstractContextManager[object]] = nullcontext,
        *,
        images: Sequence[Path] = (),
    ) -> T:
        """The model's reply to `data`. What the call cost is added to `usage`, readable or not."""
        self._endpoint.budget.check()
        name = kind.__name__.lower()
        try:
            text = await self._complete(
                instructions, _as_json(data), name, schema, usage, off_clock, images
            )
        except PromptTooLongError:
            raise
        except (ModelError, VendorFaultError) as error:
            with off_clock():
                await self.check()  # an outage stops the run; one bad request must not
            raise ModelError(str(error)) from None
        parts = _FENCED.fullmatch(text.strip())
        assert parts
        try:
            return msgspec.json.decode(parts[1] or parts[2] or "", type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            raise UnreadableReplyError(f"the reply is not the JSON asked for: {error}") from None

    async def _complete(
        self,
        instructions: str,
        message: str,
        schema_name: str,
        schema: Mapping[str, Any],
        usage: Usage,
        off_clock: Callable[[], AbstractContextManager[object]],
        images: Sequence[Path] = (),
    ) -> str:
        parts = [{"type": "text", "text": message}, *map(_image_part, images)]
        request = {
            "model": self.name,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": parts if images else message},
            ],
            "temperature": 0,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": schema_name, "strict": True, "schema": schema},
            },
        }
        completion = await self._send(request, off_clock)
        text = _content(completion) or ""
        tokens = _reported_tokens(completion)
        if tokens is None:
            usage.estimated = True
            tokens = Tokens(count_tokens(instructions) + count_tokens(message), count_tokens(text))
        usage.tokens += tokens
        self._endpoint.budget.spent_tokens += tokens.total
        return text

    async def _send(
        self, request: Mapping[str, Any], off_clock: Callable[[], AbstractContextManager[object]]
    ) -> Any:
        while True:
            body = {key: value for key, value in request.items() if key not in self._refused}
            try:
                reply = await self._endpoint.post(body, off_clock)
            except SessionError as error:
                raise ModelError(str(error)) from None
            if reply.status == 200:
                return reply.json()
            complaint = reply.describe()
            if reply.status == 413 or _TOO_LONG.search(complaint):
                raise PromptTooLongError(complaint)
            named = {key for key in _OPTIONAL if key in body and key in complaint}
            if not named:
                raise ModelError(complaint)
            self._refused |= named


def _content(completion: Any) -> str | None:
    """The reply's text, which is empty for a refusal; None when this is no completion."""
    try:
        content = completion["choices"][0]["message"].get("content")
    except (LookupError, TypeError, AttributeError):
        return None
    return content if isinstance(content, str) else ""


def _reported_tokens(completion: Any) -> Tokens | None:
    try:
        usage = completion["usage"]
        counts = {"input": usage["prompt_tokens"], "output": usage["completion_tokens"]}
        tokens = msgspec.convert(counts, Tokens)
    except (LookupError, TypeError, msgspec.ValidationError):
        return None
    return tokens if tokens.input else None  # some servers fill the field with zeros
