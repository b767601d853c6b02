#!/usr/bin/env python3
"""Plants the bugs of bugs.toml in a copy of the tree, and prints for each the first test that fails."""

import argparse
import os
import shutil
import sys
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

from schemata import Bug, with_switches
from stages import Stage, Tests

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or ROOT / "target").resolve()
COPY = ROOT / "target" / "planted"

# Generated programs come before the snapshots, which would notice any change, right or wrong.
END_TO_END = [
    Stage("tests", "optimizer", f"{module}::")
    for module in [
        "properties",
        "threads",
        "assumptions",
        "vectors",
        "dag",
        "inputs",
        "loops",
        "editor",
        "snapshots",
    ]
]
KNOWN_BITS = [file.stem for file in ROOT.glob("known-bits/tests/*.rs")]
KNOWN_BITS += [file.parent.name for file in ROOT.glob("known-bits/tests/*/main.rs")]
OWN_TESTS = {
    "known-bits/": [Stage("known-bits", name) for name in sorted(KNOWN_BITS)],
    "nvptx/src/nodes/transfer": [Stage("nvptx", "transfer")],
    "nvptx/syntax/": [Stage("nvptx/syntax", "syntax")],
}

NO_BUG = 0
SECONDS_WITHOUT_BUG = 1800
# A stage hangs if it takes this many times as long as it did without a bug, and at least this many seconds.
HANG_FACTOR = 5
HANG_SECONDS = 30


def stages_for(bug: Bug) -> list[Stage]:
    own = [stage for prefix, stages in OWN_TESTS.items() if bug.file.startswith(prefix) for stage in stages]
    return own + END_TO_END


def plant_in_copy(bugs: list[Bug]) -> list[Bug]:
    """Returns the bugs that need a build of their own."""
    shutil.rmtree(COPY, ignore_errors=True)
    # With their old times, cargo would keep what it built from the last run's last bug.
    ignored = shutil.ignore_patterns("target", ".git", "node_modules")
    shutil.copytree(ROOT, COPY, ignore=ignored, copy_function=shutil.copy)
    unswitched = []
    for file in sorted({bug.file for bug in bugs}):
        source, left_out = with_switches((ROOT / file).read_text(), [it for it in bugs if it.file == file])
        (COPY / file).write_text(source)
        unswitched += left_out
    return unswitched


def time_limit(tests: Tests, stage: Stage) -> float:
    """It also checks that the stage passes while no bug is switched on."""
    start = time.monotonic()
    if failure := tests.first_failure(stage, NO_BUG, SECONDS_WITHOUT_BUG):
        sys.exit(f"a test fails without any bug: {failure}")
    return max(HANG_SECONDS, HANG_FACTOR * (time.monotonic() - start))


def first_failure(tests: Tests, bug: Bug, limits: dict[Stage, float]) -> str | None:
    for stage in stages_for(bug):
        if failure := tests.first_failure(stage, bug.number, limits[stage]):
            return failure
    return None


def try_bugs(bugs: list[Bug]) -> Iterator[tuple[Bug, str | None]]:
    unswitched = plant_in_copy(bugs)
    stages = dict.fromkeys(stage for bug in bugs for stage in stages_for(bug))
    tests = Tests(COPY, TARGET, stages)
    limits = {stage: time_limit(tests, stage) for stage in stages}
    for bug in bugs:
        if bug not in unswitched:
            yield bug, first_failure(tests, bug, limits)
    for bug in unswitched:
        source = (ROOT / bug.file).read_text()
        (COPY / bug.file).write_text(bug.planted_in(source))
        yield bug, first_failure(Tests(COPY, TARGET, stages_for(bug)), bug, limits)
        (COPY / bug.file).write_text(source)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="only the bugs with one in their description")
    parser.add_argument("--check", action="store_true", help="only check that each bug still has its place")
    arguments = parser.parse_args()
    table = tomllib.loads(Path(__file__).with_name("bugs.toml").read_text())
    bugs = [Bug(number, name, *table[name]) for number, name in enumerate(table, NO_BUG + 1)]
    chosen = [bug for bug in bugs if any(word in bug.name for word in arguments.words)]
    if not chosen:
        parser.error("no bug has one of these words in its description")
    for bug in chosen:
        if bug.right not in (ROOT / bug.file).read_text():
            sys.exit(f"{bug.name}: {bug.file} no longer has `{bug.right}`")
    if arguments.check:
        return 0

    missed = 0
    for bug, failure in try_bugs(chosen):
        missed += failure is None
        print(f"{bug.name}: {failure or 'MISSED'}", flush=True)
    print(f"{len(chosen) - missed} of {len(chosen)} caught")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
