#!/usr/bin/env python3
"""Plants each bug of bugs.toml in a copy of the tree, and prints the first test that fails."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "target" / "planted"

# Generated programs come before the snapshots, which would notice any change, right or wrong.
END_TO_END = [
    ["-p", "ptx-opt-tests", "--test", name, "--", "--skip", "provokes"]
    for name in ["properties", "threads", "assumptions", "vectors", "dag", "inputs", "snapshots"]
]
OWN_TESTS = {
    "known-bits/": ["-p", "ptx-opt-known-bits", "--tests"],
    "nvptx/src/nodes/transfer": ["-p", "ptx-opt-nvptx", "--test", "transfer"],
    "nvptx/src/syntax/": ["-p", "ptx-opt-nvptx", "--test", "syntax"],
}


def first_failure(file: str) -> str | None:
    environment = {**os.environ, "PROPTEST_MAX_SHRINK_ITERS": "0", "RUST_BACKTRACE": "0"}
    own = [stage for prefix, stage in OWN_TESTS.items() if file.startswith(prefix)]
    for stage in own + END_TO_END:
        command = ["cargo", "test", "--locked", *stage]
        result = subprocess.run(
            command, cwd=COPY, env=environment, capture_output=True, text=True, check=False
        )
        if failed := re.findall(r"^test (\S+) .*FAILED$", result.stdout, re.MULTILINE):
            return ", ".join(sorted(failed)[:3])
        if result.returncode != 0:
            sys.exit(f"the planted bug broke more than a test:\n{result.stderr}")
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="only the bugs with one in their description")
    parser.add_argument("--check", action="store_true", help="only check that each bug still has its place")
    arguments = parser.parse_args()
    bugs = tomllib.loads(Path(__file__).with_name("bugs.toml").read_text())
    chosen = {name: bug for name, bug in bugs.items() if any(word in name for word in arguments.words)}
    for name, (file, right, _) in chosen.items():
        if right not in (ROOT / file).read_text():
            sys.exit(f"{name}: {file} no longer has `{right}`")
    if arguments.check:
        return 0

    # With their old times, cargo would keep what it built from the last run's last bug.
    ignored = shutil.ignore_patterns("target", ".git", "node_modules")
    shutil.copytree(ROOT, COPY, ignore=ignored, copy_function=shutil.copy, dirs_exist_ok=True)
    missed = 0
    for name, (file, right, wrong) in chosen.items():
        source = (COPY / file).read_text()
        try:
            (COPY / file).write_text(source.replace(right, wrong, 1))
            failure = first_failure(file)
        finally:
            (COPY / file).write_text(source)
        missed += failure is None
        print(f"{name}: {failure or 'MISSED'}", flush=True)
    print(f"{len(chosen) - missed} of {len(chosen)} caught")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
