import pytest

from wtb_async.net import pacing


@pytest.fixture(autouse=True, scope="package")
def no_real_accounts():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("FIRECRAWL_API_KEY", "FIRECRAWL_API_URL", "JINA_API_KEY", "JINA_API_URL"):
            patch.delenv(name, raising=False)
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(pacing, "PAUSES_S", (0.02,) * len(pacing.PAUSES_S))
