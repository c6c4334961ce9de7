"""The cl100k_base vocabulary that ships in the package."""

import binascii
import hashlib
import itertools
import zlib
from pathlib import Path

from wtb_async.errors import InputError

_PATH = Path(__file__).with_name("cl100k_base.tiktoken.gz")
# The digest that tiktoken pins for this file.
SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)


def read_ranks() -> dict[bytes, int]:
    tokens = map(binascii.a2b_base64, read_vocabulary().split()[::2])
    return dict(zip(tokens, itertools.count()))


def read_vocabulary(path: Path = _PATH) -> bytes:
    """The file in tiktoken's format: a base64 token and its rank on each line, in rank order."""
    try:
        data = zlib.decompress(path.read_bytes(), wbits=31)
    except (OSError, zlib.error):
        data = b""
    if hashlib.sha256(data).hexdigest() != SHA256:
        raise InputError(f"The vocabulary {path} is missing or damaged. Reinstall wtb-async.")
    return data
