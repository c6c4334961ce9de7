"""Asking a model for JSON through an OpenAI-compatible endpoint."""

import hashlib
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import anyio
import msgspec

from wtb_async.errors import AccountError, InputError, SessionError, VendorFaultError, WtbError
from wtb_async.net.api_client import Reply, VendorClient, api_url, read_key
from wtb_async.net.pacing import Retrier
from wtb_async.runtime.secrets import redact
from wtb_async.tokens.counters import count_tokens
from wtb_async.webbench.completions import (
    Completion,
    Prompt,
    as_json,
    data_url,
    decode_reply,
    is_too_long,
    object_schema,
    raise_unless_about_request,
    read_completion,
    with_true_status,
)
from wtb_async.webbench.options import Options
from wtb_async.webbench.records import Tokens, Usage

T = TypeVar("T")

KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"
DEFAULT_BASE_URL = "https://api.openai.com/v1"

_MAX_REPLY_BYTES = 4 * 2**20
_MIN_KEY_CHARS = 8
# Some servers and reasoning models refuse these, and the prompts do without them.
_OPTIONAL = ("temperature", "response_format")
# A black square. Some providers refuse a picture of only a few pixels.
_TEST_PICTURE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAAAAACPAi4CAAAAG0lEQVR42u3B"
    "gQAAAADDoPlT3+AEVQEAAAB8AxBAAAG9PLePAAAAAElFTkSuQmCC"
)
# Tokenizers agree this closely on English, so a smaller count means that text went unread.
_LEAST_SHARE_READ = 0.65
_PADDING_TOKENS = 100
_BE_BRIEF = "\nYour last reply was cut off at the output limit. Keep this one short."

OffClock = Callable[[], AbstractContextManager[object]]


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


class NoReplyError(ModelError):
    """A slow model would be as slow again, and bill again, so the call is not repeated."""


class DeclinedError(ModelError):
    """The model, or a filter before it, objects to what the request says."""


class Endpoint:
    def __init__(self, client: VendorClient, options: Options) -> None:
        base_url, self._timeout_s = options.base_url, options.model_timeout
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
        # A URL may hold a credential, and a stranger's folder must not say where a key is sent.
        bare = self._url.with_user(None).with_query(None)
        self.digest = hashlib.sha256(str(bare).encode()).hexdigest()[:12]
        self._is_named = bool(base_url)
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = client
        self._retrier = Retrier()
        self._models: dict[str, Model] = {}
        self._max_tokens, self.spent_tokens = options.max_tokens, 0

    def check_same(self, *earlier: str | None) -> None:
        """Unless it is asked for, going on must not send the key and the pages somewhere else."""
        if not self._is_named and set(earlier) - {self.digest, None}:
            raise InputError(
                f"This run used another endpoint than {self.base_url.origin()}: "
                f"give --base-url again, or set {URL_VARIABLE} as it was"
            )

    def check_budget(self) -> None:
        if self._max_tokens is not None and self.spent_tokens >= self._max_tokens:
            raise BudgetSpentError(f"--max-tokens is reached: {self.spent_tokens:,} were spent.")

    def model(self, name: str) -> "Model":
        """One for each name, so that what its test request showed serves all who ask it."""
        return self._models.setdefault(name, Model(self, name))

    async def post(self, body: Mapping[str, Any], off_clock: OffClock) -> Reply:
        """Waits out a busy endpoint, boundedly. Raises VendorFaultError if it keeps breaking."""

        async def wait(pause_s: float | None) -> None:
            with off_clock():
                await self._retrier.wait(pause_s)

        try:
            return await self._retrier.call(lambda: self._post_once(body), wait)
        except AccountError as error:
            raise EndpointError(f"The model endpoint cannot be used: {error}") from None

    async def _post_once(self, body: Mapping[str, Any]) -> Reply:
        with anyio.move_on_after(self._timeout_s):
            reply = await self._client.call(
                "POST", self._url, max_bytes=_MAX_REPLY_BYTES, headers=self._headers, json=body
            )
            reply = with_true_status(reply)
            raise_unless_about_request(reply)
            if reply.status == 200 and read_completion(reply) is None:
                raise VendorFaultError(f"the reply is not a chat completion ({reply.describe()})")
            return reply
        raise NoReplyError(f"no reply came in {self._timeout_s:g} s; --model-timeout allows more")


class Model:
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self.endpoint, self.name = endpoint, name
        self._refused: set[str] = set()
        self._least_prompt_tokens = math.inf
        self._cut_prompt_tokens: int | None = None  # what the server reports of a prompt it cut
        self._whole_up_to_tokens = 0

    async def check(self, schema: Mapping[str, Any] | None = None, *, images: bool = False) -> None:
        """Raises EndpointError unless the model answers a very small request of this kind."""
        prompt = Prompt(
            "This is a connection test. Reply in JSON, in very few words.",
            'Say {"ready": true}.',
            "check",
            schema or object_schema(ready={"type": "boolean"}),
            [_TEST_PICTURE] if images else [],
        )
        try:
            await self._complete(prompt, Usage(), nullcontext)
        except (ModelError, VendorFaultError) as error:
            use = "used with screenshots" if images else "used"
            raise EndpointError(f"The model {self.name} cannot be {use}: {error}") from None

    async def ask(
        self,
        instructions: str,
        data: object,
        kind: type[T],
        schema: Mapping[str, Any],
        usage: Usage,
        off_clock: OffClock = nullcontext,
        *,
        images: Sequence[Path] = (),
    ) -> T:
        """The model's reply to `data`. What the call cost is added to `usage`, readable or not."""
        message, urls = as_json(data), [data_url(path) for path in images]
        for reminder in ("", _BE_BRIEF):
            prompt = Prompt(instructions + reminder, message, kind.__name__.lower(), schema, urls)
            completion = await self._answer(prompt, usage, off_clock)
            if completion.refusal:
                raise DeclinedError(f"it declined: {redact(completion.refusal)[:500]}")
            if completion.cut_off:
                # JSON among unfinished prose may be only a draft.
                with suppress(msgspec.DecodeError, RecursionError):
                    return msgspec.json.decode(completion.text, type=kind)
                continue
            try:
                return decode_reply(completion.text, kind, prompt.holds)
            except ValueError as error:
                problem = f"the reply is not the JSON asked for: {error}"
                raise UnreadableReplyError(problem) from None
        raise ModelError("the reply was cut off at the output limit, twice")

    async def _answer(self, prompt: Prompt, usage: Usage, off_clock: OffClock) -> Completion:
        self.endpoint.check_budget()
        try:
            completion = await self._complete(prompt, usage, off_clock)
            with off_clock():
                if completion.tokens and await self._was_cut(prompt, completion.tokens.input):
                    raise PromptTooLongError(
                        f"the server read only {completion.tokens.input:,} tokens of the prompt; "
                        "give it a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
                    )
        except PromptTooLongError:
            raise
        except (ModelError, VendorFaultError) as error:
            with off_clock():
                await self.check()  # an outage stops the run; one bad request must not
            if isinstance(error, ModelError):
                raise
            raise ModelError(str(error)) from None
        return completion

    async def _was_cut(self, prompt: Prompt, read_tokens: int) -> bool:
        """Some servers drop what does not fit, and only the count of tokens read shows it."""
        if read_tokens <= self._least_prompt_tokens:  # even the connection test got this figure
            return False
        sent_tokens = count_tokens(prompt.text)
        if read_tokens == self._cut_prompt_tokens:
            return sent_tokens > read_tokens
        if read_tokens >= _LEAST_SHARE_READ * sent_tokens:
            return False
        # Other scripts take far fewer tokens in some vocabularies. One test of that is enough.
        latin_tokens = count_tokens(prompt.text.encode("ascii", "ignore").decode())
        if sent_tokens <= self._whole_up_to_tokens and read_tokens >= latin_tokens:
            return False
        # A prompt that is cut gets the same count when it is made longer.
        longer = replace(prompt, instructions=prompt.instructions + " ok" * _PADDING_TOKENS)
        again = (await self._complete(longer, Usage(), nullcontext)).tokens
        if again and abs(again.input - read_tokens) < _PADDING_TOKENS / 10:
            self._cut_prompt_tokens = read_tokens
            return True
        self._whole_up_to_tokens = max(self._whole_up_to_tokens, sent_tokens * 5 // 4)
        return False

    async def _complete(self, prompt: Prompt, usage: Usage, off_clock: OffClock) -> Completion:
        try:
            completion = read_completion(await self._send(prompt.request(self.name), off_clock))
        except NoReplyError:  # the prompt was read, and is paid for
            self._charge(usage, prompt, Completion())
            raise
        assert completion
        self._charge(usage, prompt, completion)
        return completion

    def _charge(self, usage: Usage, prompt: Prompt, completion: Completion) -> None:
        if tokens := completion.tokens:
            self._least_prompt_tokens = min(self._least_prompt_tokens, tokens.input)
        else:
            usage.estimated = True
            tokens = Tokens(count_tokens(prompt.text), count_tokens(completion.text))
        usage.tokens += tokens
        self.endpoint.spent_tokens += tokens.total

    async def _send(self, request: Mapping[str, Any], off_clock: OffClock) -> Reply:
        while True:
            body = {key: value for key, value in request.items() if key not in self._refused}
            try:
                reply = await self.endpoint.post(body, off_clock)
            except SessionError as error:
                raise ModelError(str(error)) from None
            if reply.status == 200:
                return reply
            complaint = reply.describe()
            if is_too_long(reply):
                raise PromptTooLongError(complaint)
            if reply.status == 403:  # moderation of this text, or a key that may not do this
                raise DeclinedError(f"the API refuses the key or the request ({complaint})")
            named = {key for key in _OPTIONAL if key in body and key in complaint}
            if not named:
                raise ModelError(complaint)
            self._refused |= named
