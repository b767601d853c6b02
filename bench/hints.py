#!/usr/bin/env python3
"""Compares what the first hint of each corpus kernel promises with what it saves after ptxas."""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from corpus.build import add_corpus_options, build_corpus
from corpus.toolchain import CACHE, BuildError
from score import ptx
from score.assembler import Assembler
from score.tools import ToolError, build_optimizer, optimize, run

ROOT = Path(__file__).resolve().parent.parent
ARCHITECTURE = "sm_90"


class Outcome(NamedTuple):
    summary: str
    promised: int
    saved: int


def try_hints(optimizer: Path, assembler: Assembler, file: Path) -> Iterator[Outcome]:
    text, arch = ptx.fit(file.read_bytes(), ARCHITECTURE)
    hints = json.loads(run(optimizer, "explain", "--format=json", stdin=text).stdout)["hints"]
    first_hints = {hint["function"]: hint for hint in reversed(hints)}
    flags = [f"--assume={fact}" for hint in first_hints.values() for fact in hint["assume"]]
    without = assembler.count(optimize(optimizer, text), arch)
    with_hints = assembler.count(optimize(optimizer, text, *flags), arch)
    for name, hint in first_hints.items():
        saved = without[name].instructions - with_hints[name].instructions
        yield Outcome(hint["summary"], hint["estimated_machine_instructions_saved"], saved)


def row(title: str, outcomes: Sequence[Outcome]) -> str:
    ratios = [outcome.saved / outcome.promised for outcome in outcomes]
    paying, close = sum(ratio > 0 for ratio in ratios), sum(0.5 <= ratio <= 2 for ratio in ratios)
    return f"{title:30}{len(ratios):8}{paying:12}{close:12}{statistics.median(ratios):24.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_options(parser)
    parser.add_argument("--ptx-opt", type=Path, metavar="PATH", help="the optimizer (default: build it)")
    arguments = parser.parse_args()
    optimizer, corpus = arguments.ptx_opt or build_optimizer(ROOT), build_corpus(arguments)
    assembler = Assembler(corpus.tools.cuda / "bin", CACHE / "scoreboard")
    outcomes = [outcome for file in corpus.files() for outcome in try_hints(optimizer, assembler, file)]
    if not outcomes:
        sys.exit("no kernel has a hint")
    print(f"{'hint':30}{'kernels':>8}{'saved any':>12}{'within 2x':>12}{'median saved/promised':>24}")
    for summary in sorted({outcome.summary for outcome in outcomes}):
        print(row(summary, [outcome for outcome in outcomes if outcome.summary == summary]))
    print(row("all", outcomes))


if __name__ == "__main__":
    try:
        main()
    except (BuildError, ToolError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
