import itertools
import re

import anyio
import pytest

import wtb_async
from tests.support.runs import cli, site_file
from wtb_async.engine.merge import merge


@pytest.mark.slow
async def test_a_resumed_run_takes_a_new_price(site, tmp_path):
    await wtb_async.sweep(site.urls(1), out=tmp_path)
    await wtb_async.sweep(out=tmp_path, resume=True, price=77777)
    assert "77777" in (tmp_path / "report.md").read_text().replace(",", "")


@pytest.mark.slow
async def test_a_run_does_not_resume_without_its_archive(site, tmp_path):
    await wtb_async.sweep(site.urls(1), out=tmp_path, archive=True)
    (tmp_path / "pages.warc.gz").unlink()
    with pytest.raises(wtb_async.InputError, match="missing"):
        await wtb_async.sweep(out=tmp_path, resume=True)


@pytest.mark.parametrize("path", ["a\0b", "caf\udce9"], ids=ascii)
async def test_a_path_that_cannot_be_stored_is_refused(site, tmp_path, path):
    with pytest.raises(wtb_async.InputError, match="`out`"):
        await wtb_async.sweep(site.urls(1), out=tmp_path / path)


async def test_reading_a_long_list_can_be_cancelled(site, tmp_path):
    numbers = itertools.count()

    def urls():
        anyio.from_thread.run_sync(scope.cancel)
        yield from (site.url(f"/{next(numbers)}") for _ in range(1000))

    with anyio.CancelScope() as scope:
        await wtb_async.sweep(urls(), out=tmp_path / "out")
    assert next(numbers) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_an_empty_shard_is_no_error(site, tmp_path):
    run = ["run", "--sites", site_file(tmp_path, site.urls(1))]
    for number in (1, 2):
        assert cli(*run, "--shard", f"{number}/2", "--out", tmp_path / str(number)).returncode == 0


async def test_a_cut_archive_is_refused_and_a_torn_uncited_record_is_dropped(site, tmp_path):
    out = tmp_path / "out"
    await wtb_async.sweep(site.urls(4), out=out, archive=True)
    whole = (archive := out / "pages.warc.gz").read_bytes()
    archive.write_bytes(whole + whole[:50])
    assert (await wtb_async.sweep(out=out, resume=True)).finished

    archive.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(wtb_async.InputError, match="cut short"):
        await wtb_async.sweep(out=out, resume=True)
    with pytest.raises(wtb_async.InputError, match="cut short"):
        merge([out], tmp_path / "merged", print)


@pytest.mark.parametrize(
    ("name", "key", "moment"),
    [
        ("sessions.ndjson", "started_at", "0001-01-01T00:00:00+14:00"),
        ("run.json", "created_at", "2026-01-01T00:00:00"),
    ],
)
async def test_a_date_that_cannot_be_used_is_named(site, tmp_path, name, key, moment):
    await wtb_async.sweep(site.urls(1), out=tmp_path)
    text = (tmp_path / name).read_text()
    (tmp_path / name).write_text(re.sub(f'"{key}": ?"[^"]*"', f'"{key}":"{moment}"', text))
    with pytest.raises(wtb_async.InputError, match="damaged"):
        merge([tmp_path], tmp_path / "merged", print)


async def test_a_resume_reads_the_site_file_again_only_if_it_changed(site, tmp_path):
    sites, settings = site_file(tmp_path, site.urls(2)), {"out": tmp_path / "out", "resume": True}
    await wtb_async.sweep(sites, **settings)
    sites.write_text(sites.read_text() + "\n")
    assert (await wtb_async.sweep(sites, **settings)).finished
    with pytest.raises(wtb_async.InputError, match="site list differs"):
        await wtb_async.sweep(site_file(tmp_path, site.urls(3)), **settings)


JOURNAL = ["run.json", "plan.ndjson", "sessions.ndjson", "pages.warc.gz", ".lock"]
OUTPUTS = ["report.md", "report.html", "sessions.csv", "result-html-to-markdown.json"]


@pytest.mark.parametrize("name", JOURNAL + OUTPUTS)
@pytest.mark.parametrize("resume", [False, True])
async def test_a_file_of_the_user_is_named_before_any_fetch(site, tmp_path, name, resume):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(wtb_async.InputError, match=f"{name} is in the way"):
        await wtb_async.sweep(site.urls(1), out=tmp_path, archive=True, resume=resume)
    assert (tmp_path / name).read_text() == '{"mine": 1}'
    assert not site.requests


@pytest.mark.slow
async def test_no_later_command_replaces_a_file_of_the_user(site, tmp_path):
    run = tmp_path / "run"
    await wtb_async.sweep(site.urls(1), out=run, archive=True)
    for number, name in enumerate(JOURNAL + OUTPUTS):
        (out := tmp_path / str(number)).mkdir()
        (out / name).write_text("mine")
        with pytest.raises(wtb_async.InputError, match=f"{name} is in the way"):
            merge([run], out, print)
        assert (out / name).read_text() == "mine"
    assert "pages.warc.gz is in the way" in cli("rescore", run, "--out", tmp_path / "3").stderr
    (run / "report.md").write_text("mine")
    assert "report.md is in the way" in cli("report", run).stderr
    assert (run / "report.md").read_text() == "mine"


@pytest.mark.slow
async def test_a_run_that_is_not_finished_has_no_result_file(site, tmp_path):
    await wtb_async.sweep(site.urls(3), out=tmp_path, archive=True)
    journal = tmp_path / "sessions.ndjson"
    journal.write_text("".join(journal.read_text().splitlines(True)[:2]))
    assert "UNFINISHED" in cli("report", tmp_path).stdout
    assert not list(tmp_path.glob("result-*"))
    done = await wtb_async.sweep(out=tmp_path, resume=True)
    assert done.result_files["html-to-markdown"].exists()


async def test_a_config_with_the_key_strict_opens(site, tmp_path):
    (config := tmp_path / "old.toml").write_text("strict = true")
    assert (await wtb_async.sweep(site.urls(1), out=tmp_path, config=config)).finished


@pytest.mark.slow
async def test_what_a_user_fills_into_a_result_file_outlasts_a_new_report(site, tmp_path):
    done = await wtb_async.sweep(site.urls(1), out=tmp_path, tool="copy=cmd:cat", archive=True)
    path = done.result_files["copy"]
    path.write_text(path.read_text().replace('"license": "unknown"', '"license": "MIT"'))
    cli("report", tmp_path)
    assert '"license": "MIT"' in path.read_text()
    assert cli("verify", tmp_path).returncode == 0
