"""`--encoding` with a tokenizer.json, held to the library's own counts."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.quirk_server import article
from tests.support.runs import result, sessions
from wtb_async import InputError, sweep
from wtb_async.commands import main
from wtb_async.engine.rescore import rescore
from wtb_async.reports.method import deviations, method_notes
from wtb_async.store.journal import Journal
from wtb_async.tokens.counters import choose_counter, count_utf8
from wtb_async.tokens.hugging_face import pin
from wtb_async.validation.verify import verify

pytestmark = pytest.mark.slow

tokenizers = pytest.importorskip("tokenizers")

# One token for each word. Left to itself, it would add two, cut at 8 and pad to 64.
WORDS = {
    "version": "1.0",
    "truncation": {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0},
    "padding": {
        "strategy": {"Fixed": 64},
        "direction": "Right",
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "?",
    },
    "added_tokens": [],
    "pre_tokenizer": {"type": "WhitespaceSplit"},
    "post_processor": {"type": "BertProcessing", "cls": ["?", 0], "sep": ["?", 0]},
    "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
}


@pytest.fixture
def words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tokenizer.json").write_text(json.dumps(WORDS))
    return "tokenizer.json"


def count(encoding, text):
    return CliRunner().invoke(main, ["count", "--encoding", encoding], input=text.encode())


@pytest.mark.parametrize("number", [0, 3, 100_000])
def test_nothing_is_added_cut_or_padded(number, words):
    assert count(words, "word " * number).stdout == f"{number}\n"


async def test_a_run_names_its_tokenizer_and_is_held_to_it(words, site, tmp_path, monkeypatch):
    site.routes["/large"] = page = article("tides", extra="<p>ebb and flow</p> " * 220_000)
    Path("my.toml").write_text(f'encoding = "{words}"\narchive = true\nworkers = 1')
    monkeypatch.chdir(tmp_path.parent)
    out = tmp_path / "out"
    await sweep([site.url("/large")], out=out, config=tmp_path / "my.toml", tool="cmd:head -c 999")
    (session,) = sessions(out)
    assert (session["html_tokens"], session["counter"]) == (len(page.split()), "tokenizers")
    journal = Journal(out)
    name = f"tokenizer.json (SHA-256 {journal.run.tokenizer_sha256[:12]})"
    assert result(out, "head")["tokenizer"] == {"library": "tokenizers", "model": name}
    (tool,) = journal.run.tools
    said = " ".join([*deviations(journal, tool), *method_notes(journal, tool)])
    assert f"tokenizers {tokenizers.__version__} with {name}" in said
    assert "tiktoken" not in said and str(tmp_path) not in said
    assert verify(out).differences == []

    again = {"out": out, "resume": True, "tool": "cmd:head -c 999"}
    (tmp_path / "moved.json").write_text(json.dumps(WORDS))
    assert (await sweep(**again, encoding=tmp_path / "moved.json")).finished
    (tmp_path / words).write_text(json.dumps(WORDS | {"pre_tokenizer": {"type": "Whitespace"}}))
    with pytest.raises(InputError, match="not the one used before"):
        await sweep(**again)
    with pytest.raises(InputError, match="not the one that the run used"):
        verify(out)


async def test_rescoring_names_the_new_tokenizer(words, site):
    await sweep(site.urls(1), out="out", archive=True, workers=1)
    run = (await rescore(Path("out"), Path("new"), words, print)).run
    assert run.encoding_name.startswith("tokenizer.json (SHA-256") and "tokenizers" in run.versions
    back = await rescore(Path("new"), Path("back"), "cl100k_base", print)
    assert back.run.tokenizer_sha256 is None


def test_a_worker_that_starts_late_refuses_a_changed_file(words):
    Path(words).write_text(json.dumps(WORDS, indent=1))
    pinned = pin(words)
    Path(words).write_text(json.dumps(WORDS))
    with pytest.raises(InputError, match="changed since the run began"):
        count_utf8(b"word", "tokenizers", pinned)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("absent.json", "Cannot read the tokenizer"),
        ("openai-community/gpt2", "write hf:NAME"),
        ("config.json", "is not a Hugging Face tokenizer.json"),
        ("hf:not a name", "Check the name"),
    ],
)
def test_a_bad_tokenizer_is_named(encoding, message, words):
    Path("config.json").write_text('{"model_type": "gpt2"}')
    done = count(encoding, "word")
    assert done.exit_code == 2 and message in done.stderr


@pytest.mark.parametrize("model", ["openai-community/gpt2", "google-t5/t5-small"])
def test_counts_with_a_real_model_equal_the_librarys(model, monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        choose_counter("auto", f"hf:{model}", print)
    except InputError:
        pytest.skip("the Hugging Face Hub cannot be reached")
    text = article("Zürich", extra="<p>東京  <|endoftext|>\r\n\n 12345</p>" * 20_000)
    library = tokenizers.Tokenizer.from_pretrained(model).compile()
    expected = len(library.encode(text, add_special_tokens=False, truncation=None).ids)
    assert count(f"hf:{model}", text).stdout == f"{expected}\n"
