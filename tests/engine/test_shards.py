import pytest

import wtb_async
from tests.support.runs import cli, result, sessions, site_file
from tests.support.site import serve_site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    with serve_site() as site:
        site.routes["/page-7"] = (500, {}, "")
        run = ["run", "--sites", site_file(folder, site.urls(45)), "--per-host", 0, "--archive"]
        cli(*run, "--out", folder / "whole")
        for number in (1, 2, 3):
            cli(*run, "--out", folder / str(number), "--shard", f"{number}/3")
        cli(*run, "--out", folder / "slow", "--shard", "3/3", "--timeout", 60)
    return folder


def merge(folder, out, *names):
    return cli("merge", *(folder / name for name in names), "--out", out)


def test_three_shards_merged_equal_one_run(folder, tmp_path):
    assert all(0 < len(sessions(folder / name)) < 45 for name in "123")
    assert merge(folder, tmp_path, *"312").returncode == 0
    for part in ("results", "summary"):
        assert result(tmp_path)[part] == result(folder / "whole")[part]
    assert cli("verify", tmp_path).returncode == 0


def test_a_missing_shard_is_named_and_can_come_later(folder, tmp_path):
    done = merge(folder, tmp_path / "part", *"13")
    assert (done.returncode, "Missing shards: 2/3" in done.stderr) == (1, True)
    assert merge(folder, tmp_path / "all", tmp_path / "part", "2").returncode == 0
    assert result(tmp_path / "all")["results"] == result(folder / "whole")["results"]


@pytest.mark.parametrize(
    ("names", "message"),
    [(["1", "slow"], "--timeout"), (["1", "1"], "given twice"), (["1", "whole"], "second time")],
)
def test_what_does_not_belong_together_is_refused(folder, tmp_path, names, message):
    done = merge(folder, tmp_path / "out", *names)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


async def test_a_domains_pages_stay_together(site, stub_dns, tmp_path):
    stub_dns["*"] = "127.0.0.1"
    urls = [site.url(f"/{n}", f"{sub}.site{n}.com") for n in range(12) for sub in ("www", "docs")]
    shares = []
    for number in (1, 2):
        out = tmp_path / str(number)
        await wtb_async.sweep(urls, out=out, shard=f"{number}/2", allow_private=True)
        shares.append([session["url"].rpartition("/")[2] for session in sessions(out)])
    assert all(shares)
    assert set(shares[0]).isdisjoint(shares[1])
    assert len(shares[0] + shares[1]) == 24


@pytest.mark.parametrize("shard", ["0/3", "4/3", "2", "a/b"])
async def test_a_bad_shard_is_refused(site, tmp_path, shard):
    with pytest.raises(wtb_async.InputError, match="I/N"):
        await wtb_async.sweep(site.urls(1), out=tmp_path, shard=shard)
