"""Writing a request for a chat completion."""

import base64
import mimetypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec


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
