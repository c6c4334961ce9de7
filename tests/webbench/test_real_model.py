"""The agents and the judge against llama.cpp, whose tiny model shows only that the parts fit.

To opt in:

    micromamba create -y -p /tmp/llama -c conda-forge 'llama.cpp=*=cpu*'
    pip install huggingface_hub gguf numpy
    hf download HuggingFaceTB/SmolLM2-135M-Instruct config.json model.safetensors \\
        tokenizer.json tokenizer_config.json --local-dir /tmp/smol
    python tests/webbench/smol_to_gguf.py /tmp/smol /tmp/smol.gguf
    WTB_LLAMA_SERVER=/tmp/llama/bin/llama-server WTB_GGUF=/tmp/smol.gguf \\
        pytest tests/webbench/test_real_model.py
"""

import os
import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from tests.support.runs import wait_until
from tests.webbench.shop import Shop
from tests.webbench.support import KEY, Bench

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def llama():
    program, weights = os.environ.get("WTB_LLAMA_SERVER"), os.environ.get("WTB_GGUF")
    if not (program and weights):
        pytest.skip("WTB_LLAMA_SERVER and WTB_GGUF are not set")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # At temperature 0 a small model repeats itself until something stops it.
    flags = f"--host 127.0.0.1 --port {port} -c 4096 -n 400 -t 1 -np 1 --repeat-penalty 1.3"
    argv = [program, "-m", weights, "--api-key", KEY, "--offline", *flags.split()]

    def is_ready():
        assert server.poll() is None
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
            return True
        return False

    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.parametrize("agent", ["browser", "reader"])
def test_a_real_model_acts_and_judges(llama, tmp_path, site, agent, request):
    if agent == "browser":
        request.getfixturevalue("chromium")
    bench = Bench(tmp_path, llama)
    bench.load((Shop(site).url, "READ", "Find the price of the kettle."))
    bench("run", "--agent", agent, "--model", "smol", "--max-steps", 2)

    (line,) = bench.lines()
    assert line["error"] not in ("judge_error", "agent_error", "timeout"), line
    assert line["requirements_total"] >= 1
    assert not line["tokens_estimated"]
    assert line["tokens_used"]["output"] > line["agent_tokens"]["output"] > 0
    assert {action["action"] for action in bench.trace(line["trace"])["actions"][1:]} - {"none"}
    assert "Judge model: smol" in bench.report


def test_a_real_server_refuses_a_bad_key(llama, tmp_path, site):
    bench = Bench(tmp_path, llama)
    bench.env["OPENAI_API_KEY"] = "not-the-right-key"
    bench.load((site.url("/"), "READ", "Look."))
    assert "refuses the key" in bench("run", "--agent", "reader", "--model", "m", status=1).stderr
    assert (bench.lines(), site.paths) == ([], [])
