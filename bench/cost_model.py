#!/usr/bin/env python3
"""Compares what the cost model expects of each changed kernel with loops against what the scoreboard has counted."""

import argparse
import json
import math
import re
import statistics
from pathlib import Path

from score.tools import run

ESTIMATE = re.compile(
    rb"^// \*\*\* (\S+) estimated: (\S+) executed, \d+ registers -> (\S+) executed", re.MULTILINE
)


def expected_ratios(optimizer: Path, file: Path) -> dict[str, float]:
    dump = run(optimizer, "--print-after-all", stdin=file.read_bytes()).stderr
    return {name.decode(): float(after) / float(before) for name, before, after in ESTIMATE.findall(dump)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scores", type=Path, help="what `scoreboard.py --json` wrote")
    parser.add_argument("files", type=Path, nargs="+", help="the corpus")
    parser.add_argument("--ptx-opt", type=Path, required=True, help="the optimizer that was scored")
    arguments = parser.parse_args()
    expected = {file.stem: expected_ratios(arguments.ptx_opt, file) for file in arguments.files}
    for board in json.loads(arguments.scores.read_text()):
        if board["measured"]:
            continue
        # A kernel that gains too little is left as it was, and says nothing about the estimate.
        pairs = [
            (math.log(ratio), math.log(kernel["executed_ratio"]))
            for name, file in board["files"].items()
            for kernel_name, kernel in file["kernels"].items()
            if (ratio := expected.get(name, {}).get(kernel_name))
            and kernel["executed_ratio"] not in (None, 1)
        ]
        estimated, counted = zip(*pairs, strict=True)
        error = statistics.median(abs(a - b) for a, b in pairs)
        print(
            f"{board['arch']}: {len(pairs)} kernels, correlation {statistics.correlation(estimated, counted):.2f},"
            f" slope {statistics.linear_regression(estimated, counted).slope:.2f}, median error {error:.1%}"
        )


if __name__ == "__main__":
    main()
