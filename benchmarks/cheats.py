"""A real run in which the labelled text, real tools and cheats are ranked.

usage: python benchmarks/cheats.py DATA_FOLDER FOLDS_FOLDER [FOLD]

It sweeps the sites of one fold, with a copy of the package whose model was fitted without them.
The cheats spoil trafilatura's output. FOLDS_FOLDER is what fit_main_content.py wrote.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from labelled_pages import labelled_pages
from page_server import running_server
from referee import outputs_of
from spoiling import CHEATS
from support import print_table

import wtb_async
from wtb_async.page.content.main_content import MODEL_FILE

_REPLAY = """
from pathlib import Path

def __getattr__(tool):
    if not Path(tool).is_dir():
        raise AttributeError(tool)
    return lambda html, url: Path(tool, url.rpartition("/")[2]).read_bytes()
"""


def main(data, folds, fold="0"):
    whole = [page for page in labelled_pages(Path(data)) if page.is_whole]
    pages = [page for page in whole if page.fold == int(fold)]
    honest = outputs_of("trafilatura", whole, Path(folds))
    replayed = {"labelled text": {page.id: page.label for page in pages}, "trafilatura": honest}
    for name, spoil in CHEATS.items():
        replayed[name] = {page.id: spoil(honest[page.id]) for page in pages}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copytree(wtb_async.__path__[0], folder / "wtb_async")
        shutil.copy(
            Path(folds, f"{fold}.model"), folder / "wtb_async/page/content" / MODEL_FILE.name
        )
        (folder / "replay.py").write_text(_REPLAY)
        (folder / "pages").mkdir()
        for page in pages:
            (folder / f"pages/{page.id}.html.gz").write_bytes(gzip.compress(page.html, 1))
        config, tools = "", ["--tool", "html-to-markdown"]
        for name, outputs in replayed.items():
            key = re.sub(r"\W+", "_", f"t {name}")
            (folder / key).mkdir()
            for page in pages:
                (folder / key / page.id).write_bytes(outputs[page.id].encode(errors="replace"))
            config += f'[tools.{key}]\nfunction = "replay:{key}"\nconcurrency = 1\n'
            tools += "--tool", key
        (folder / "tools.toml").write_text(config)

        def run(*arguments):
            command = [sys.executable, "-m", "wtb_async", *arguments]
            environment = {**os.environ, "PYTHONPATH": temporary}
            return subprocess.check_output(command, cwd=folder, env=environment)

        with running_server("--pages", folder / "pages") as origin:
            (folder / "sites.txt").write_text("".join(f"{origin}/{page.id}\n" for page in pages))
            run("run", "--sites", "sites.txt", "--config", "tools.toml", "--out", "out", *tools)
        ranked = json.loads(run("report", "out", "--json"))["tools"]
    print(f"{len(pages)} pages")
    rows = [[each["tool"].removeprefix("t_"), f"{each['net_ratio']:.2f}"] for each in ranked]
    print_table(["Output", "Net ratio"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
