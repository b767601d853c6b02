#!/usr/bin/env python3
"""Installs the tools of a test suite, and runs it: by default, the Rust tests that need no other compiler.

Other arguments go to `cargo test`, or with --toolchains or --bench to `unittest` alone.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from tools import PIP_INSTALL, PYTHON, ROOT, TOOLS, VIEWERS, install

TOOLCHAINS = ROOT / "tests/toolchains"
CARGO_TEST = ["cargo", "test", "--locked"]


def passes(*command: str | Path, folder: Path = ROOT, **variables: str) -> bool:
    return subprocess.run(command, cwd=folder, env=os.environ | variables, check=False).returncode == 0


def cargo_messages(*command: str) -> list[dict[str, Any]]:
    command += ("--message-format", "json-render-diagnostics")
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return [json.loads(line) for line in done.stdout.splitlines()]


@cache
def build() -> str:
    """Builds the Rust tests, and returns the path of the `ptx-opt` that is built with them."""
    messages = cargo_messages(*CARGO_TEST, "--no-run")
    programs = [it for it in messages if it.get("executable") and not it["profile"]["test"]]
    return next(str(it["executable"]) for it in programs if it["target"]["name"] == "ptx-opt")


def build_c_libraries() -> Path:
    """Returns their folder. With every default member selected, most of the tests' build serves."""
    messages = cargo_messages("cargo", "build", "--locked", "--profile", "test", "--lib")
    return next(
        Path(it["filenames"][0]).parent for it in messages if it.get("target", {}).get("name") == "ptxopt"
    )


def cargo_test(*arguments: str) -> bool:
    return passes(*CARGO_TEST, *arguments, PTX_OPT_TOOLS=str(TOOLS))


def test_rust(arguments: list[str]) -> bool:
    separator = [] if "--" in arguments else ["--"]
    return cargo_test(*arguments, *separator, "--include-ignored", "--skip=with_llvm::")


def test_toolchains(arguments: list[str]) -> bool:
    path = f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}"
    # The wheel has other features than the tests' build and cannot reuse it, so it is not optimized.
    wheel = ["--no-build-isolation", "--force-reinstall", str(ROOT)]
    if not passes(*PIP_INSTALL, *wheel, PATH=path, MATURIN_PEP517_ARGS="--locked --profile dev"):
        return False

    variables = {"PATH": path, "PTX_OPT_C_LIBRARIES": str(build_c_libraries())}

    def unittest(*names: str) -> bool:
        return passes(PYTHON, "-B", "-m", "unittest", *names, folder=TOOLCHAINS, **variables)

    if arguments:
        return unittest(*arguments)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(unittest, sorted(file.stem for file in TOOLCHAINS.glob("test_*.py"))))
    return all([*results, cargo_test("--tests", "--", "--ignored", "with_llvm::")])


def test_viewers(_: list[str]) -> bool:
    return passes("npm", "test", folder=VIEWERS, PTX_OPT=build())


def test_bench(arguments: list[str]) -> bool:
    return passes(sys.executable, "-m", "unittest", *arguments, folder=ROOT / "bench")


SUITES = {"bench": test_bench, "rust": test_rust, "toolchains": test_toolchains, "viewers": test_viewers}


def parse_arguments() -> tuple[list[str], list[str]]:
    """The suites to run, and the arguments to pass on."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    choice = parser.add_mutually_exclusive_group()
    for suite, text in [
        ("toolchains", "the tests that need other compilers, and those of the Python package"),
        ("viewers", "the tests of the page and the graph of `explain`"),
        ("bench", "the unit tests of bench/"),
        ("all", "every suite"),
    ]:
        choice.add_argument(f"--{suite}", dest="suite", action="store_const", const=suite, help=text)
    options, rest = parser.parse_known_args()
    if rest and options.suite in ("viewers", "all"):
        parser.error(f"--{options.suite} takes no other arguments")
    return list(SUITES) if options.suite == "all" else [options.suite or "rust"], rest


def main() -> int:
    suites, arguments = parse_arguments()
    if suites != ["bench"]:
        with ThreadPoolExecutor() as pool:
            installing = pool.submit(install, suites)
            # Arguments may choose another build, or none.
            if not arguments:
                build()
            installing.result()
    failed = [suite for suite in suites if not SUITES[suite](arguments)]
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
