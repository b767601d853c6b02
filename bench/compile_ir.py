#!/usr/bin/env python3
"""Compares `ptx-opt compile` with other compilers: machine instructions, and the time to compile."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from corpus.build import add_corpus_options, build_corpus
from corpus.toolchain import CACHE, BuildError
from score import ptx
from score.assembler import Assembler
from score.interpreter import Interpreter, build_interpreter
from score.scores import FileScore, KernelScore, mean
from score.tools import ToolError, build_optimizer, run
from timing.process import side_by_side

ROOT = Path(__file__).resolve().parent.parent
MASKED_KERNELS = ROOT / "tests" / "ir" / "masked-kernels.ll"
ARCHITECTURE = "sm_90"
LLC = ["-mtriple=nvptx64-nvidia-cuda", "-O2"]


def flags_for(file: Path) -> list[str]:
    """Triton gives these to LLVM as options, so its IR does not have them."""
    return ["--arch=sm_90a", "--fp-contract=fast"] if file.name.startswith("triton") else []


def score(interpreter: Interpreter, name: str, theirs: bytes, ours: bytes) -> FileScore:
    (text, arch), own = ptx.fit(theirs, ARCHITECTURE), ptx.fit(ours, ARCHITECTURE)
    before, after = interpreter.assembler.assemble(text, arch), interpreter.assembler.assemble(*own)
    runs = interpreter.compare(text, {kernel: (before[kernel], after[kernel]) for kernel in before})
    kernels = [KernelScore(name, it, before[it].counts, after[it].counts, runs[it]) for it in before]
    return FileScore(name, kernels)


def ratio(value: float | None) -> str:
    return f"{'-':>10}" if value is None else f"{value:10.3f}"


def show(file: FileScore, kernels: bool) -> None:
    run_count = sum(kernel.executed_ratio is not None for kernel in file.kernels)
    differing = sum(bool(kernel.execution.difference) for kernel in file.kernels)
    counts = f"{f'{run_count}/{len(file.kernels)}':>10}{differing:10}"
    print(f"{file.name:48}{ratio(file.executed_ratio)}{ratio(file.static_ratio)}{counts}", flush=True)
    for it in file.kernels if kernels else []:
        remark = it.execution.difference or it.execution.not_run or ""
        print(f"  {it.name[:46]:46}{ratio(it.executed_ratio)}{ratio(it.static_ratio)}  {remark}")


def instructions(optimizer: Path, interpreter: Interpreter, files: Sequence[Path], kernels: bool) -> None:
    headings = "".join(f"{heading:>10}" for heading in ["executed", "static", "run", "differ"])
    print(f"{'machine instructions, ours over theirs':48}{headings}")
    scores = []
    for file in files:
        theirs = (file.parent.parent / "ptx" / f"{file.stem}.ptx").read_bytes()
        ours = run(optimizer, "compile", file, *flags_for(file)).stdout
        scores.append(score(interpreter, file.stem, theirs, ours))
        show(scores[-1], kernels)
    executed, static = mean(it.executed_ratio for it in scores), mean(it.static_ratio for it in scores)
    print(f"{'geometric mean':48}{ratio(executed)}{ratio(static)}\n")
    optimized = run(Path("opt-22"), "-O3", MASKED_KERNELS).stdout
    theirs = run(Path("llc-22"), *LLC, f"-mcpu={ARCHITECTURE}", stdin=optimized).stdout
    ours = run(optimizer, "compile", MASKED_KERNELS).stdout
    show(score(interpreter, MASKED_KERNELS.stem, theirs, ours), kernels)


def speed(optimizer: Path, files: Sequence[Path], runs: int) -> None:
    print(f"\n{'CPU seconds':48}{'llc':>8}{'ours':>8}{'-O0':>8}")
    totals = [0.0, 0.0, 0.0]
    for file in files:
        ours: list[str | Path] = [optimizer, "compile", "-j1", file, *flags_for(file)]
        theirs: list[str | Path] = ["llc-22", *LLC, "-mcpu=sm_90a", "-mattr=+ptx87", file, "-o", "-"]
        if subprocess.run(theirs, capture_output=True, check=False).returncode:
            print(f"{file.stem:48}left out, since llc-22 cannot read it")
            continue
        times = [usage.cpu_seconds for usage in side_by_side([theirs, ours, [*ours, "-O0"]], runs)]
        print(f"{file.stem:48}" + "".join(f"{time:8.3f}" for time in times), flush=True)
        totals = [total + time for total, time in zip(totals, times, strict=True)]
    print(f"{'all':48}" + "".join(f"{total:8.3f}" for total in totals))
    print(f"{'times as fast':56}" + "".join(f"{totals[0] / total:8.1f}" for total in totals[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_options(parser)
    parser.add_argument("--ptx-opt", type=Path, metavar="PATH", help="the compiler (default: build it)")
    parser.add_argument("--compare", type=Path, metavar="PATH", help="the interpreter (default: build it)")
    parser.add_argument("--part", choices=["instructions", "speed"], help="measure only this")
    parser.add_argument("--kernels", action="store_true", help="list every kernel")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="best of N runs (default: 3)")
    arguments = parser.parse_args()
    optimizer, corpus = arguments.ptx_opt or build_optimizer(ROOT), build_corpus(arguments)
    files = [it.parent.parent / "ll" / f"{it.stem}.ll" for it in corpus.files()]
    files = [file for file in files if file.exists()]
    if not files:
        sys.exit("none of these corpus files has LLVM IR")
    if arguments.part != "speed":
        assembler = Assembler(corpus.tools.cuda / "bin", CACHE / "scoreboard")
        interpreter = Interpreter(arguments.compare or build_interpreter(ROOT), assembler)
        instructions(optimizer, interpreter, files, arguments.kernels)
    if arguments.part != "instructions":
        speed(optimizer, files, max(arguments.runs, 1))


if __name__ == "__main__":
    try:
        main()
    except (BuildError, ToolError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
