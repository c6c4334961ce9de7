import itertools
import re

import anyio
import pytest

import wtb_async
from tests.support.runs import cli, site_file
from wtb_async.engine.merge import merge


async def test_a_resumed_run_takes_a_new_price(site, tmp_path):
    await wtb_async.sweep(site.urls(1), out=tmp_path)
    await wtb_async.sweep(out=tmp_path, resume=True, price=77777)
    assert "77777" in (tmp_path / "report.md").read_text().replace(",", "")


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
