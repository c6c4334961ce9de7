import pytest

from wtb_async.tokens.counters import HAS_KERNEL


@pytest.fixture
def needs_kernel():
    if not HAS_KERNEL:
        pytest.skip("the kernel is not built")


@pytest.fixture(params=["native", "tiktoken"])
def counter(request):
    if request.param == "native":
        request.getfixturevalue("needs_kernel")
    return request.param
