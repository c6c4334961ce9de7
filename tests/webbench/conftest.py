import pytest

from tests.support.site import serve_site
from tests.webbench.support import Bench, ScriptedModel


@pytest.fixture
def model():
    with serve_site() as server:
        yield ScriptedModel(server)


@pytest.fixture
def bench(tmp_path, model):
    return Bench(tmp_path, model.url)


@pytest.fixture(scope="session")
def chromium():
    import anyio

    from wtb_async.drivers.browser import check_browser
    from wtb_async.errors import ToolUnavailableError

    try:
        return anyio.run(check_browser)
    except ToolUnavailableError as error:
        pytest.skip(f"no browser: {error}")
