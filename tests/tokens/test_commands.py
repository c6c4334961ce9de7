import gzip
import json
import subprocess
import sys

import pytest

from tests.support.runs import cli
from wtb_async.demo.pages import generate_page
from wtb_async.errors import CounterMismatchError
from wtb_async.tokens import files
from wtb_async.tokens.profile import Recommendation, Speed, Trial, agreed_tokens, recommend
from wtb_async.tokens.profile_timing import Pass, Timed, Timing

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("workers", [1, 3])
def test_files_are_counted_in_order_with_a_total(tmp_path, tiktoken_count, counter, workers):
    texts = {
        "large.html": generate_page(0, 10**6),
        "empty": b"",
        "packed.gz": "line\r\n日本 <|endoftext|>".encode(),
        "nowhere to cut": "日本語".encode() * 70_000,
        "one full part": b"ab " * (2**18 // 3) + b"c",
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    done = cli("count", *texts, "--counter", counter, "--workers", workers, cwd=tmp_path)
    counts = {name: tiktoken_count(text.decode()) for name, text in texts.items()}
    counts["total"] = sum(counts.values())
    assert done.stdout.splitlines() == [f"{count:9} {name}" for name, count in counts.items()]
    assert (done.returncode, done.stderr) == (0, "")


def test_standard_input(tiktoken_count):
    text = "It's a pipe.\n" * 50_000
    assert cli("count", input=text).stdout == f"{tiktoken_count(text)}\n"
    assert cli("count", "-", input="two words").stdout == "2 -\n"


def test_bad_files_are_named_and_the_rest_are_counted(tmp_path):
    (tmp_path / "short.gz").write_bytes(gzip.compress(generate_page(0, 10**6))[:-20])
    (tmp_path / "good").write_text("two words")
    done = cli("count", "absent\x1b[2J", ".", "short.gz", "good", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stdout.split() == ["2", "good", "2", "total"]
    for message in ("No such file", ".: Is a directory", "short.gz: Cannot unpack"):
        assert message in done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize(
    ("charset", "warning"),
    [("cp1252", "not UTF-8"), ("utf-16", "not UTF-8"), ("utf-8-sig", "byte-order mark")],
)
def test_other_charsets_are_announced(tmp_path, tiktoken_count, charset, warning):
    saved = "café au lait".encode(charset)
    (tmp_path / "text").write_bytes(saved)
    done = cli("count", "text", cwd=tmp_path)
    assert done.stdout == f"{tiktoken_count(saved.decode(errors='replace'))} text\n"
    assert warning in done.stderr


def test_text_that_cannot_be_cut_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNCUT_BYTES", 2**20)
    (tmp_path / "zeros").write_bytes(bytes(2**21))
    [file] = files.count_files([str(tmp_path / "zeros")], "tiktoken")
    assert "Over 1 MiB" in file.error


def test_count_imports_nothing_heavy(needs_kernel):
    command = [sys.executable, "-X", "importtime", "-m", "wtb_async", "count", "--workers", "1"]
    done = subprocess.run(command, input="text", capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"asyncio", "logging", "msgspec", "rich", "tiktoken"}


def test_a_profile_of_a_folder(tmp_path, tiktoken_count, needs_kernel):
    small, large = generate_page(0, 5000), generate_page(1, 200_000)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/small.html.gz").write_bytes(gzip.compress(small))
    (tmp_path / "large.html").write_bytes(large)
    (tmp_path / ".DS_Store").write_bytes(b"no page")
    profile = json.loads(cli("profile", tmp_path, "--workers", 2, "--json").stdout)
    assert (profile["pages"], profile["size_bytes"]) == (2, len(small + large))
    assert profile["tokens"] == tiktoken_count(small.decode()) + tiktoken_count(large.decode())
    assert len({(t["counter"], t["mode"], t["workers"]) for t in profile["trials"]}) == 8
    assert [band["size"] for band in profile["by_size"]] == ["under 10 kB", "100 kB to 1 MB"] * 2
    for speed in (trial[which] for trial in profile["trials"] for which in ("cold", "warm")):
        assert 0 < speed["p50_ms"] <= speed["p95_ms"] <= speed["p99_ms"]


def test_a_profile_recommends_a_command_that_works():
    lines = cli("profile", "--megabytes", 1, "--workers", 1).stdout.splitlines()
    assert any("generated" in line for line in lines)
    [advice] = (line.split()[1:] for line in lines if "wtb-async count" in line)
    assert cli(*advice, input="two words").stdout == "2\n"


def test_a_profile_of_nothing(tmp_path):
    for path, message in ((tmp_path, "nothing to count"), (tmp_path / "absent", "No such file")):
        done = cli("profile", path)
        assert done.returncode == 2 and message in done.stderr


def test_the_fewest_workers_near_the_best_cold_speed_are_recommended():
    def trial(counter, mode, workers, mb_per_s):
        return Trial(counter, mode, workers, 0, Speed(mb_per_s, 0, 0, 0, 0), Speed(1, 0, 0, 0, 0))

    trials = [trial("native", "threads", n, speed) for n, speed in ((1, 50), (2, 95), (4, 100))]
    trials += [trial("native", "processes", 1, 200), trial("tiktoken", "threads", 1, 5)]
    assert recommend(trials) == Recommendation("native", 2)


def test_a_profile_refuses_counts_that_disagree():
    with pytest.raises(CounterMismatchError):
        agreed_tokens([Timing(0, Pass(1, [Timed(9, 2, 1)]), Pass(1, [Timed(9, 3, 1)]))])
