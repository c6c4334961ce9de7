"""Time `wtb-async count --workers 1` beside gigatoken and tiktoken, as whole fresh processes."""

import argparse
import base64
import importlib.util
import os
import string
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

import support

ENGINE = "wtb-async count"
COUNT = (*support.ENGINE, "count", "--workers", "1")
HOSTILE_BYTES = 5 * 10**6

# Each peer defines `count` in its quickest plain way, and prints as `wtb-async count` does.
PEERS = {
    "gigatoken": """
import glob, os, gigatoken
[path] = glob.glob(os.environ["TIKTOKEN_CACHE_DIR"] + "/*")
tokenizer = gigatoken.Tokenizer.from_tiktoken(path, pretokenizer="gpt4", special_tokens={})
count = lambda data: len(tokenizer.encode(data))
""",
    "tiktoken": """
import tiktoken
encoding = tiktoken.get_encoding("cl100k_base")
count = lambda data: len(encoding.encode_ordinary(data.decode()))
""",
}
PEER_LOOP = """
import sys
for name in sys.argv[1:]:
    with open(name, "rb") as file:
        print(count(file.read()), name)
"""


def hostile_texts() -> dict[str, bytes]:
    rng = Random(0)
    return {
        "one letter": b"a" * HOSTILE_BYTES,
        "spaces": b" " * HOSTILE_BYTES,
        "one punctuation mark": b"=" * HOSTILE_BYTES,
        "mixed punctuation": bytes(rng.choices(string.punctuation.encode(), k=HOSTILE_BYTES)),
        "base64": base64.b64encode(rng.randbytes(HOSTILE_BYTES * 3 // 4)),
    }


def counts(command: Sequence[str], files: Sequence[Path], env: Mapping[str, str]) -> list[int]:
    """An untimed run, which also leaves the files and the command's bytecode cached."""
    printed = subprocess.check_output([*command, *files], env={**os.environ, **env}, text=True)
    return [int(line.split()[0]) for line in printed.splitlines()[: len(files)]]


def compare_on_pages(
    commands: Mapping[str, Sequence[str]], files: list[Path], env: Mapping[str, str], repeat: int
) -> int:
    """Print the table, and return how many of our counts are wrong."""
    found = {name: counts(command, files, env) for name, command in commands.items()}
    wrong = {
        name: sum(a != b for a, b in zip(found[name], found["tiktoken"], strict=True))
        for name in found
    }
    runs: dict[str, list[support.Usage]] = {name: [] for name in commands}
    for name in support.alternating(list(commands), repeat):
        print(f"Measuring: {name}", file=sys.stderr)
        runs[name].append(support.measure([*commands[name], *files], env))
    usages = {name: support.median_usage(measured) for name, measured in runs.items()}

    size_mb = sum(file.stat().st_size for file in files) / 1e6
    print(f"{len(files)} pages, {size_mb:.0f} MB, median of {repeat}\n")
    support.print_table(
        ["Counter", "Wall s", "CPU s", "Peak MB", "MB/s", "Wall over ours", "Wrong counts"],
        [
            [
                name,
                f"{usage.wall_s:.2f}",
                f"{usage.cpu_s:.2f}",
                f"{usage.peak_mb:.0f}",
                f"{size_mb / usage.wall_s:.0f}",
                f"{usage.wall_s / usages[ENGINE].wall_s:.2f}x",
                str(wrong[name]),
            ]
            for name, usage in usages.items()
        ],
    )
    return wrong[ENGINE]


def time_hostile_texts(tiktoken: Sequence[str], file: Path, env: Mapping[str, str]) -> int:
    """Print the table, and return how many of our counts are wrong."""
    rows = []
    for name, text in hostile_texts().items():
        file.write_bytes(text)
        is_exact = counts(COUNT, [file], env) == counts(tiktoken, [file], env)
        walls_s = (support.measure([*command, file], env).wall_s for command in (COUNT, tiktoken))
        rows.append([name, *(f"{wall_s:.2f}" for wall_s in walls_s), "yes" if is_exact else "NO"])
    print()
    support.print_table(["5 MB of", "Wall s", "tiktoken's", "Exact"], rows)
    return sum(row[-1] == "NO" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    support.add_pages_option(parser)
    support.add_repeat_option(parser)
    args = parser.parse_args()
    pages = support.find_pages(args.pages)

    commands: dict[str, Sequence[str]] = {ENGINE: COUNT}
    for name, setup in PEERS.items():
        if importlib.util.find_spec(name):
            commands[name] = (sys.executable, "-c", setup + PEER_LOOP)
        else:
            print(f"Left out: {name}. To include it: pip install {name}", file=sys.stderr)

    with tempfile.TemporaryDirectory() as scratch, support.offline_tiktoken() as env:
        # Every command gets cached bytecode, as after `pip install`.
        env |= {"PYTHONPYCACHEPREFIX": str(Path(scratch, "pyc")), "PYTHONDONTWRITEBYTECODE": ""}
        files = [Path(scratch, f"{name}.html") for name in pages]
        for file, packed in zip(files, pages.values(), strict=True):
            file.write_bytes(support.page_bytes(packed).decode(errors="replace").encode())
        wrong = compare_on_pages(commands, files, env, args.repeat)
        wrong += time_hostile_texts(commands["tiktoken"], Path(scratch, "hostile.txt"), env)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
