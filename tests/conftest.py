import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio", {"use_uvloop": os.name != "nt"}


@pytest.fixture(scope="session")
def data():
    """The folder of real pages, which is not part of the repository."""
    if not os.environ.get("WTB_DATA"):
        pytest.skip("WTB_DATA is not set")
    return Path(os.environ["WTB_DATA"]).resolve()
