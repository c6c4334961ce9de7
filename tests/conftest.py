import gzip
import hashlib
import json
import os
import socket
from pathlib import Path

import pytest
import trustme
from hypothesis import settings

import wtb_async
from tests.support.site import serve_site
from wtb_async.net.domains import literal_address

# The tests start hundreds of processes, and each would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

RECORDED = Path(__file__).with_name("tokens") / "tiktoken_counts.json"  # by each text's SHA-256

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def one_root(tmp_path_factory):
    trustme.CA().cert_pem.write_to_path(path := tmp_path_factory.mktemp("roots") / "root.pem")
    return str(path)


@pytest.fixture(autouse=True)
def few_roots(request, monkeypatch, one_root):
    """Each process would load the system's certificates twice, and loopback needs none."""
    if "hugging_face" not in request.path.name:
        monkeypatch.setenv("SSL_CERT_FILE", one_root)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio", {"use_uvloop": os.name != "nt"}


@pytest.fixture(scope="session")
def data():
    """The folder of real pages, which is not part of the repository."""
    if not os.environ.get("WTB_DATA"):
        pytest.skip("WTB_DATA is not set")
    folder = Path(os.environ["WTB_DATA"]).resolve()
    for pattern in ("pages/*.html.gz", "responses/*/*.gz"):
        # A loop over no files would pass without checking anything.
        assert any(folder.glob(pattern)), f"WTB_DATA has no {pattern}"
    return folder


@pytest.fixture
def site():
    with serve_site() as server:
        yield server


@pytest.fixture
def stub_dns(monkeypatch):
    """Answers look-ups from a dict of names, so that none leaves the machine.

    A value is an address, an error or a function that returns an address.
    """
    answers, real = {}, socket.getaddrinfo

    def getaddrinfo(host, port, *args, **kwargs):
        unknown = socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        answer = host if literal_address(host) else answers.get(host, answers.get("*", unknown))
        if isinstance(answer, Exception):
            raise answer
        return real(answer() if callable(answer) else answer, port, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return answers


@pytest.fixture(scope="session")
def tiktoken_count(tmp_path_factory):
    """Counts with tiktoken's own cl100k_base, which checks the vocabulary's digest itself."""
    import tiktoken

    cache = tmp_path_factory.mktemp("tiktoken")
    packed = Path(wtb_async.__file__).with_name("tokens") / "cl100k_base.tiktoken.gz"
    vocabulary = gzip.decompress(packed.read_bytes())
    # With any other content, tiktoken would go to the network for it.
    assert hashlib.sha256(vocabulary).hexdigest().startswith("223921b76ee99bde995b7ff738513eef")
    (cache / "9b5ad71b2ce5302211f9c61530b329a4922fc6a4").write_bytes(vocabulary)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", str(cache))
        encoding = tiktoken.get_encoding("cl100k_base")
    # tiktoken needs most of a minute for the few huge texts, so only the full check asks it again.
    recorded = {} if os.environ.get("WTB_REQUIRE_TOOLS") else json.loads(RECORDED.read_text())

    def count(text):
        digest = len(text) > 10**6 and hashlib.sha256(text.encode(errors="replace")).hexdigest()
        return recorded.get(digest) or len(encoding.encode(text, disallowed_special=()))

    return count


def pytest_make_parametrize_id(val):
    """Packed bytes hold the time, and parallel workers must agree on each test's name."""
    return "packed" if isinstance(val, bytes) and val.startswith((b"\x1f\x8b\x08", b"PK")) else None
