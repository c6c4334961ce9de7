"""Every open tool that runs here, on 500 labelled pages of WCXB by Murrough Foley (CC-BY-4.0).

It prints the tables of docs/results.md. The pages name live hosts and some tools run their scripts,
so all of it happens in a network namespace that has only loopback, which needs `unshare` and `ip`.
Run it again to go on after a stop.
"""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil
from support import ENGINE

TOOLS = {
    "readability": "readability",
    "defuddle": "defuddle",
    "markitdown": "markitdown",
    "markdownify": "markdownify",
    "html2text": "html2text",
    "readability-lxml": "readability-lxml",
    "trafilatura": "trafilatura",
    "trafilatura-links": "trafilatura,output_format=markdown,include_links=true",
    "trafilatura-recall": "trafilatura,favor_recall=true",
    "html-to-markdown": "html-to-markdown",
    "resiliparse": "resiliparse",
    "resiliparse-main": "resiliparse,main_content=true",
    "playwright-ai": "playwright,mode=ai",
    "lightpanda": "lightpanda",
    "lightpanda-tree": "lightpanda,dump=semantic_tree_text",
    "playwright": "playwright",
    "crawl4ai": "crawl4ai",
    "crawl4ai-fit": "crawl4ai,fit_markdown=true",
    "playwright-mcp": "playwright-mcp",
}
PURPOSES = {"read": "fidelity", "act": "actions_kept", "facts": "facts_kept"}
BUDGET_TOKENS = 2000
TIMEOUT_S = 60  # so that a slow machine fails no tool
_ISOLATED = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-")


def labelled(source: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """Each page with its label, from a clone of WCXB or from the tests' data folder."""
    if (packed := source / "pages-truth.jsonl.gz").exists():
        for row in map(json.loads, gzip.decompress(packed.read_bytes()).splitlines()):
            label = {"main_content": row["main_content"], "group": row["page_type"]}
            yield source / f"pages/{row['id']}.html.gz", label
        return
    for name in Path(__file__).with_name("field_pages.txt").read_text().split():
        path = next(source.glob(f"*/ground-truth/{name}.json"), None)
        if path is None:
            sys.exit(f"{source} has no page {name}. Give a clone of WCXB.")
        row = json.loads(path.read_bytes())
        # Its `with` passages are left out, so that the facts are those that the page declares.
        label = {
            "main_content": row["ground_truth"]["main_content"],
            "group": row["_internal"]["page_type"]["primary"],
        }
        yield path.parents[1] / f"html/{name}.html.gz", label


def lay_out(source: Path, out: Path) -> None:
    (out / "pages").mkdir(parents=True, exist_ok=True)
    lines = []
    for page, label in sorted(labelled(source), key=lambda pair: pair[0].name):
        shutil.copyfile(page, out / "pages" / page.name)
        lines.append(json.dumps({"file": page.name, **label}) + "\n")
    (out / "truth.jsonl").write_text("".join(lines))


def wtb(*arguments: object) -> str:
    done = subprocess.run([*ENGINE, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stdout or done.returncode)
    return done.stdout


def measure(out: Path, tools: list[str]) -> None:
    """One tool at a time, so that no browser waits for another tool's work."""
    pages = ("--replay", out / "pages", "--truth", out / "truth.jsonl", "--timeout", TIMEOUT_S)
    for name in tools:
        print(f"Measuring {name}", file=sys.stderr)
        tool = name if TOOLS[name] == name else f"{name}={TOOLS[name]}"
        wtb("run", *pages, "--tool", tool, "--archive", "--resume", "--out", out / "run")


def report(folder: Path, purpose: str) -> dict:
    return json.loads(wtb("report", folder, "--for", purpose, "--json"))


def table(title: str, header: list[str], rows: list[list[str]], left: int = 1) -> None:
    rule = ["---"] * left + ["---:"] * (len(header) - left)
    print(f"\n{title}\n", *(f"| {' | '.join(row)} |" for row in (header, rule, *rows)), sep="\n")


def net_ratio(tool: dict) -> str:
    low, high = tool["net_ratio_interval"]
    return f"{tool['net_ratio']:.1f} ({low:.1f} to {high:.1f})"


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def print_tables(out: Path) -> None:
    shutil.rmtree(out / "budget", ignore_errors=True)
    wtb("rescore", out / "run", "--budget", BUDGET_TOKENS, "--out", out / "budget")
    reports = {purpose: report(out / "run", purpose) for purpose in reversed(PURPOSES)}
    further = {"read": ("noise", "word_f1"), "act": ("links_kept", "controls_kept"), "facts": ()}
    for purpose, charged in PURPOSES.items():
        cut = {each["tool"]: each for each in report(out / "budget", purpose)["tools"]}
        measures = (charged, *further[purpose])
        rows = [
            [
                each["tool"],
                net_ratio(each),
                *(share(each["on_ranked_sites"][name]) for name in measures),
                f"{each['on_ranked_sites']['mean_tool_tokens']:,.0f}",
                f"{cut[each['tool']]['net_ratio']:.1f}",
                share(cut[each["tool"]]["on_ranked_sites"][charged]),
            ]
            for each in reports[purpose]["tools"]
        ]
        header = ["Tool", "Net ratio", *measures, "Tokens", "Net ratio, cut", "Kept, cut"]
        table(f"--for {purpose}: {reports[purpose]['sites_ranked']} pages", header, rows)

    def best(group: dict | None) -> str:
        if not (group and group["sites_ranked"]):
            return "-"
        first, level = group["tools"][0], group["level_with_first"]
        others = f", level with {', '.join(level)}" if level else ""
        return f"{first['tool']} {first['net_ratio']:.1f}{others} ({group['sites_ranked']})"

    rows = [
        [name, *(best(reports[purpose]["groups"].get(name)) for purpose in PURPOSES)]
        for name in reports["read"]["groups"]
    ]
    table("The best tool by type of page, with the pages ranked", ["Type", *PURPOSES], rows, left=4)
    rows = [
        [each["tool"], f"`{TOOLS[each['tool']]}`", each["version"], str(each["sites_succeeded"])]
        for each in sorted(reports["read"]["tools"], key=lambda each: each["tool"])
    ]
    table("The tools", ["Name", "`--tool`", "Version", "Successes"], rows, left=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wcxb", type=Path, help="a clone of WCXB")
    parser.add_argument("out", type=Path, help="the folder for the pages and the runs")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="only this one; repeatable")
    args = parser.parse_args()
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"]:
        os.execvp(_ISOLATED[0], [*_ISOLATED, sys.executable, *sys.argv])
    lay_out(args.wcxb, args.out)
    measure(args.out, args.tool or list(TOOLS))
    print_tables(args.out)


if __name__ == "__main__":
    main()
