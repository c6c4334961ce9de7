"""curl's proxy and certificate variables."""

import ipaddress
import os
import ssl
from contextlib import suppress
from pathlib import Path

from yarl import URL

from wtb_async.errors import InputError
from wtb_async.net.domains import literal_address

_DEFAULT_PROXY_PORT = 1080


def proxy_for(url: URL) -> URL | None:
    # Like curl, ignore HTTP_PROXY: under CGI a request header can set it.
    own = ("http_proxy",) if url.scheme == "http" else ("https_proxy", "HTTPS_PROXY")
    name = next((name for name in (*own, "all_proxy", "ALL_PROXY") if os.environ.get(name)), None)
    if name is None or _exempt(url.raw_host or ""):
        return None
    value = os.environ[name]
    try:
        proxy = URL(value if "://" in value else f"http://{value}")
        if not proxy.host:
            raise ValueError
        if proxy.explicit_port is None and proxy.scheme != "https":
            proxy = proxy.with_port(_DEFAULT_PROXY_PORT)
    except ValueError:
        raise InputError(f"The variable {name} does not hold a proxy's URL") from None
    return proxy


def _exempt(host: str) -> bool:
    exemptions = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if exemptions.strip() == "*":
        return True
    host = host.rstrip(".")
    address = None if host.endswith("localhost") else literal_address(host)
    for entry in exemptions.lower().replace(",", " ").split():
        if address is None:
            if f".{host}".endswith(f".{entry.strip('.')}"):
                return True
        else:
            with suppress(ValueError):
                if address in ipaddress.ip_network(entry, strict=False):
                    return True
    return False


def tls_context() -> ssl.SSLContext:
    """Trusts what curl would trust, and accepts the older ciphers that it accepts."""
    name = "CURL_CA_BUNDLE" if os.environ.get("CURL_CA_BUNDLE") else "SSL_CERT_FILE"
    bundle = os.environ.get(name) or None
    folder = os.environ.get("SSL_CERT_DIR") if name == "SSL_CERT_FILE" else None
    try:
        context = ssl.create_default_context(cafile=bundle, capath=folder if bundle else None)
    except OSError as error:
        raise InputError(f"{name} names {bundle}, which holds no certificates: {error}") from None
    if not (bundle or folder or _has_roots(context)):
        import certifi  # python.org's Python for macOS comes with no roots

        context.load_verify_locations(certifi.where())
    context.set_ciphers("DEFAULT")
    context.set_alpn_protocols(["http/1.1"])
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def _has_roots(context: ssl.SSLContext) -> bool:
    """A folder of certificates is read only on demand, so the context does not count it."""
    folder = ssl.get_default_verify_paths().capath
    return bool(context.cert_store_stats()["x509"] or (folder and any(Path(folder).glob("*"))))
