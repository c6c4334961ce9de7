"""Which site a URL belongs to."""

import ipaddress
import socket
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlsplit

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@lru_cache(maxsize=256)
def literal_address(host: str) -> Address | None:
    """The address that a host spells out, in any notation that a resolver would take."""
    if host.rstrip(".").rpartition(".")[2] == "localhost":
        return ipaddress.IPv4Address("127.0.0.1")
    try:
        if ":" in host:
            return ipaddress.IPv6Address(host)
        return ipaddress.IPv4Address(socket.inet_aton(host)) if host[:1].isdigit() else None
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=256)
def is_public(address: Address) -> bool:
    mapped = address.ipv4_mapped if address.version == 6 else None
    address = mapped or address
    return address.is_global and not address.is_multicast


def registered_domain(url: str) -> str:
    """`bbc.co.uk` for `https://www.bbc.co.uk/news`; the host itself where it has no such part."""
    return _domain_of(host_of(url).rstrip("."))


def host_of(url: str) -> str:
    return _host_of_origin("/".join(url.split("/", 3)[:3]))


@lru_cache(maxsize=256)
def _host_of_origin(origin: str) -> str:
    return urlsplit(origin).hostname or ""


@lru_cache(maxsize=4096)
def _domain_of(host: str) -> str:
    if literal_address(host) is not None:
        return host
    return _suffixes().privatesuffix(host) or host


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
