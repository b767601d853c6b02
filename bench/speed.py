#!/usr/bin/env python3
"""Prints the time and memory that ptx-opt takes: beside ptxas on the corpus, and as inputs grow."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from corpus.build import add_corpus_options, build_corpus
from corpus.toolchain import BuildError
from score import ptx
from score.tools import ToolError, build_optimizer, run
from timing import shapes
from timing.process import side_by_side

ROOT = Path(__file__).resolve().parent.parent
MEGABYTE = 1e6


def beside_ptxas(optimizer: Path, ptxas: Path, files: Sequence[Path], runs: int) -> None:
    """Each file gets a process of its own, as it does in a build."""
    totals = [0.0, 0.0, 0.0, 0.0]
    for file in files:
        arch = ptx.fit(file.read_bytes(), "sm_90")[1]
        with tempfile.NamedTemporaryFile(suffix=".ptx") as optimized:
            run(optimizer, file, "-o", optimized.name)
            commands: list[list[str | Path]] = [
                [ptxas, f"-arch={arch}", file, "-o", "/dev/null"],
                [optimizer, "-j1", file],
                [ptxas, f"-arch={arch}", optimized.name, "-o", "/dev/null"],
                [optimizer, "-j1", "-O0", file],
            ]
            usages = side_by_side(commands, runs)
        totals = [total + it.cpu_seconds for total, it in zip(totals, usages, strict=True)]
    assembling, optimizing, assembling_output, parsing = totals
    together = optimizing + assembling_output
    size = sum(file.stat().st_size for file in files) / MEGABYTE
    print(f"ptxas                 {assembling:6.2f} CPU s for {len(files)} files, {size:.1f} MB")
    print(f"optimizing            {optimizing:6.2f} CPU s, {optimizing / assembling:.1%} of that")
    print(f"that, and then ptxas  {together:6.2f} CPU s, {together / assembling:.2f} times ptxas alone")
    print(f"parsing and printing  {parsing:6.2f} CPU s, {size / parsing:.0f} MB/s")


def largest_file(optimizer: Path, file: Path, runs: int) -> None:
    choices = [["-j1"], ["-j2"], ["-j1", "-O0"]]
    one, two, parsing = side_by_side([[optimizer, *flags, file] for flags in choices], 3 * runs)
    size = file.stat().st_size
    print(f"\n{file.name}, {size / MEGABYTE:.1f} MB")
    print(f"parsing and printing  {size / MEGABYTE / parsing.cpu_seconds:.0f} MB/s")
    for name, usage in [("one thread ", one), ("two threads", two)]:
        memory = f"{usage.peak_bytes / MEGABYTE:.0f} MB, {usage.peak_bytes / size:.1f} times its size"
        speed = f"{usage.wall_seconds:.3f} s, {one.wall_seconds / usage.wall_seconds:.2f} times as fast"
        print(f"{name}           {speed}; {memory}")


def growth(optimizer: Path, runs: int) -> None:
    """Another process writes the inputs, because a child's peak memory starts from its parent's."""
    print(f"\n{'shape':38}{'CPU s':>7}{'MB':>7}   against a tenth of the size: time, memory", flush=True)
    for shape in shapes.SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            files = {size: Path(folder, f"{size}.ptx") for size in (shape.largest // 10, shape.largest)}
            with ProcessPoolExecutor(1) as helper:
                list(helper.map(shape.write, files.keys(), files.values()))
            commands: list[list[str | Path]] = [[optimizer, "-j1", *shape.flags, it] for it in files.values()]
            small, large = side_by_side(commands, runs)
            is_limited = (
                b"work budget" in run(optimizer, "--stats", "-o/dev/null", files[shape.largest]).stderr
            )
        print(
            f"{shape.largest:11,} {shape.name:26}{large.cpu_seconds:7.2f}{large.peak_bytes / MEGABYTE:7.0f}"
            f"{large.cpu_seconds / small.cpu_seconds:36.1f}{large.peak_bytes / small.peak_bytes:8.1f}"
            f"{'   over a work budget' if is_limited else ''}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_options(parser)
    parser.add_argument("--ptx-opt", type=Path, metavar="PATH", help="the optimizer (default: build it)")
    parser.add_argument(
        "--runs", type=int, default=3, metavar="N", help="take the best of N runs (default: 3)"
    )
    parser.add_argument("--part", choices=["corpus", "growth"], help="measure only this")
    arguments = parser.parse_args()
    optimizer, runs = arguments.ptx_opt or build_optimizer(ROOT), max(arguments.runs, 1)
    if arguments.part != "growth":
        corpus = build_corpus(arguments)
        files = corpus.files()
        beside_ptxas(optimizer, corpus.tools.cuda / "bin" / "ptxas", files, runs)
        largest_file(optimizer, max(files, key=lambda file: file.stat().st_size), runs)
    if arguments.part != "corpus":
        growth(optimizer, runs)


if __name__ == "__main__":
    try:
        main()
    except (BuildError, ToolError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
