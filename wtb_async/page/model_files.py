"""A fitted model's file: a line of JSON that names its features, then its numbers.

The numbers are 16-bit and little-endian, compressed with zlib.
"""

import sys
import zlib
from array import array
from pathlib import Path

import msgspec

from wtb_async.errors import LocalError


class Header(msgspec.Struct):
    features: list[str]
    probe: int  # a digest of what the features come to on a fixed sample, in case a name stays


def read_numbers(path: Path, header: Header) -> "array[int]":
    """Raises LocalError unless the model was fitted on the features that `header` describes."""
    said, _, packed = path.read_bytes().partition(b"\n")
    if said != msgspec.json.encode(header):
        raise LocalError(
            f"{path} was fitted on other features than this code computes. "
            "Reinstall wtb-async, or refit it with `make models DATA=FOLDER`."
        )
    return _little_endian(array("h", zlib.decompress(packed)))


def write_numbers(path: Path, header: Header, numbers: "array[int]") -> None:
    packed = zlib.compress(_little_endian(numbers[:]), 9)
    path.write_bytes(b"%b\n%b" % (msgspec.json.encode(header), packed))


def digest_of(numbers: "array[int]") -> int:
    return zlib.crc32(_little_endian(numbers[:]))


def _little_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
