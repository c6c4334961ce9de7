from click.testing import CliRunner

from wtb_async.commands import main


def sites(*arguments):
    return CliRunner().invoke(main, ["sites", *map(str, arguments)])


def test_a_sample_of_the_bundled_list_meets_the_minimums():
    result = sites("--sample", 20)
    assert result.exit_code == 0
    assert len(result.stdout.splitlines()) == 21
    assert "meets the protocol's minimums" in result.stderr
    assert "model-compiled" in result.stderr


def test_the_output_is_csv_that_reads_back_the_same(tmp_path):
    path = tmp_path / "list.txt"
    path.write_text("a.example/é,y\nb.example\n", encoding="utf-8")
    result = sites(path)
    assert result.exit_code == 0
    assert result.stdout == (
        'url,category\n"https://a.example/é,y",General\nhttps://b.example,General\n'
    )
    assert "does not meet" in result.stderr
    path.write_bytes(result.stdout_bytes)
    assert sites(path).stdout == result.stdout


def test_a_bad_row_prints_no_list(tmp_path):
    path = tmp_path / "list.txt"
    path.write_text("a.example\nftp://b.example\n")
    result = sites(path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"{path}, line 2" in result.stderr


def test_a_refusal_names_the_option_that_goes_on_with_notices(tmp_path):
    path = tmp_path / "list.csv"
    rows = ["a.example,Shopping", "htps://b.example,General", "c.example,Dev Tools"]
    for bad in rows[:2]:
        path.write_text(f"url,category\n{bad}\n")
        assert "--lenient" in sites(path).stderr
    path.write_text("\n".join(["url,category", *rows]))
    result = sites(path, "--lenient")
    assert result.stdout == "url,category\nhttps://a.example,General\nhttps://c.example,Dev Tools\n"
    assert "'Shopping' (line 2)" in result.stderr
    assert "'htps://b.example' (line 3)" in result.stderr
