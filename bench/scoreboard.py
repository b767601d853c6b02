#!/usr/bin/env python3
"""Prints the machine instructions that the corpus executes before and after ptx-opt, and its registers."""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus.build import add_corpus_options, build_corpus, regex
from corpus.recipe import Corpus
from corpus.toolchain import CACHE, BuildError
from score import chart, export, hot, report, show
from score.assembler import Assembler
from score.interpreter import Interpreter, build_interpreter
from score.scores import Board
from score.tools import ToolError, build_optimizer
from score.trial import Trial

ROOT = Path(__file__).resolve().parent.parent
SHOWN_KERNELS = ROOT / "target" / "scoreboard"
ARCHITECTURES = ["sm_90", "sm_120"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_options(parser)
    option = parser.add_argument
    option("--ptx-opt", type=Path, metavar="PATH", help="the optimizer (default: build it with cargo)")
    option("--compare", type=Path, metavar="PATH", help="the interpreter (default: build it with cargo)")
    option("--arch", action="append", help=f"may be repeated (default: {' and '.join(ARCHITECTURES)})")
    option("--measure", action="store_true", help="also score `ptx-opt --measure`")
    option("--verify", action="store_true", help="pass --verify to ptx-opt")
    option("-j", "--jobs", type=positive, default=os.cpu_count(), metavar="N", help="files at a time")
    option("--kernels", type=positive, metavar="N", help="list up to N kernels of each notable kind")
    option("--json", type=Path, metavar="PATH", help="write every kernel's figures")
    output = parser.add_mutually_exclusive_group().add_argument
    output("--chart", type=Path, metavar="SVG", help="draw the ratios of the first architecture")
    output("--show", type=regex, metavar="REGEX", help="only write these kernels' PTX, SASS and counts")
    output("--hot", type=positive, metavar="N", help="only list each file's N hottest blocks of integer code")
    arguments = parser.parse_args()
    if (arguments.show or arguments.hot) and arguments.json:
        parser.error("--show and --hot score nothing, so there is nothing for --json")
    return arguments


def show_kernels(trials: Sequence[Trial], files: Sequence[Path], wanted: re.Pattern[str]) -> None:
    found = False
    for trial in trials:
        for file in files:
            for path in show.write_kernels(trial, file, wanted, SHOWN_KERNELS):
                print(path, flush=True)
                found = True
    if not found:
        sys.exit(f"no kernel matches {wanted.pattern}")


def score_files(trials: Sequence[Trial], corpus: Corpus, arguments: argparse.Namespace) -> None:
    boards = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for trial in trials:
            results = list(pool.map(trial.score, corpus.files()))
            boards.append(Board(trial.arch, trial.measure, results, corpus.set_of))
            print(report.render(boards[-1], arguments.kernels), flush=True)
    if arguments.json:
        arguments.json.write_text(export.render(boards))
    if any(board.differing_kernels for board in boards):
        sys.exit("some kernels store other bytes than their originals: see DIFFERS")
    if any(board.has_failures for board in boards):
        sys.exit("some files FAILED, and the figures leave them out")
    if empty := next((board for board in boards if not board.files), None):
        sys.exit(f"no file could be scored for {empty.arch}")
    if arguments.chart:
        if not boards[0].executed_ratios:
            sys.exit(f"no kernel that counts ran for {boards[0].arch}, so there is nothing to draw")
        arguments.chart.write_text(chart.render(boards[0], boards[1] if arguments.measure else None))


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        # Copies, so that rebuilding a program during a run cannot mix two versions.
        optimizer, compare = Path(folder, "ptx-opt"), Path(folder, "compare")
        shutil.copy(arguments.ptx_opt or build_optimizer(ROOT), optimizer)
        shutil.copy(arguments.compare or build_interpreter(ROOT), compare)
        corpus = build_corpus(arguments)
        assembler = Assembler(corpus.tools.cuda / "bin", CACHE / "scoreboard")
        trials = [
            Trial(optimizer, assembler, Interpreter(compare, assembler), arch, measure, arguments.verify)
            for arch in arguments.arch or ARCHITECTURES
            for measure in ([False, True] if arguments.measure else [False])
        ]
        if arguments.show:
            show_kernels(trials, corpus.files(), arguments.show)
        elif arguments.hot:
            for trial, file in itertools.product(trials, corpus.files()):
                print(hot.report(trial, file, arguments.hot), flush=True)
        else:
            score_files(trials, corpus, arguments)


if __name__ == "__main__":
    try:
        main()
    except (BuildError, ToolError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
