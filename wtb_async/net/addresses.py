"""Looking a host up, and refusing to be led to a private address."""

import asyncio
import ipaddress
import socket
import threading
from concurrent.futures import Future
from time import monotonic

from wtb_async.errors import LocalError, SessionError
from wtb_async.net.domains import Address, is_public, literal_address
from wtb_async.records.failure import Code
from wtb_async.runtime.limits import raise_if_exhausted
from wtb_async.runtime.transfers import TRANSFER


class UnreachableError(SessionError):
    """Nothing answered, so the fault may be this machine's network.

    `conclusive` is set when something on the way said no, as for a name that does not exist.
    """

    def __init__(self, code: Code, reason: str, detail: str, *, conclusive: bool) -> None:
        super().__init__(code, reason, detail)
        self.conclusive = conclusive


async def resolve(host: str) -> list[Address]:
    if (literal := literal_address(host)) is not None:
        named = host.rstrip(".").endswith("localhost")
        return [literal, ipaddress.IPv6Address("::1")] if named else [literal]
    found: Future[list[Address]] = Future()

    def look_up() -> None:
        if found.set_running_or_notify_cancel():
            try:
                records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
                found.set_result([ipaddress.ip_address(record[4][0]) for record in records])
            except Exception as error:
                found.set_exception(error)

    # A thread each: uvloop would run two look-ups at a time, and a pool's threads delay exit.
    try:
        threading.Thread(target=look_up, name="dns", daemon=True).start()
    except RuntimeError as error:
        raise LocalError(f"This machine ran short: {error}") from error
    began_s = monotonic()
    try:
        return list(dict.fromkeys(await asyncio.wrap_future(found)))
    except (OSError, UnicodeError) as error:
        raise_if_exhausted(error)
        temporary = isinstance(error, OSError) and error.errno == socket.EAI_AGAIN
        raise UnreachableError(
            Code.DNS, "DNS look-up failed", f"{host}: {error}", conclusive=not temporary
        ) from None
    finally:
        if transfer := TRANSFER.get():
            transfer.lookup_s += monotonic() - began_s


def check_addresses(host: str, addresses: list[Address], listed_host: str) -> None:
    """Refuse a private address, unless it is the one that the user wrote in the list."""
    chosen = literal_address(listed_host)
    for address in addresses:
        on_chosen_machine = chosen is not None and chosen.is_loopback and address.is_loopback
        if not (is_public(address) or address == chosen or on_chosen_machine):
            raise SessionError(
                Code.PRIVATE_ADDRESS,
                "Leads to a private address",
                f"{host} is {address}; --allow-private permits it",
            )
