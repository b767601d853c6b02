"""Builds the tests that are to catch the bugs, and runs them one stage at a time."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from schemata import VARIABLE


@dataclass(frozen=True)
class Stage:
    crate_folder: str
    binary: str
    module: str = ""

    def __str__(self) -> str:
        return f"{self.binary} {self.module}".strip()


class Tests:
    """The test binaries of a copy of the tree."""

    def __init__(self, tree: Path, target: Path, stages: Iterable[Stage]) -> None:
        options = sorted({f"--test={stage.binary}" for stage in stages})
        # Without `-p`, the dependencies have the features of a plain `cargo test`, and its build is reused.
        command = ["cargo", "test", "--locked", "--no-run", "--message-format", "json-render-diagnostics"]
        # A wrapper gives the copy's crates their own file names, so that they never replace the real ones.
        environment = os.environ | {"CARGO_TARGET_DIR": str(target), "RUSTC_WORKSPACE_WRAPPER": "env"}
        done = subprocess.run(
            command + options, cwd=tree, env=environment, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            sys.exit(f"the planted bugs do not compile:\n{done.stderr}")
        messages = [json.loads(line) for line in done.stdout.splitlines()]
        self.tree = tree
        self.binaries: dict[tuple[Path, str], str] = {
            (Path(it["manifest_path"]).parent.resolve(), it["target"]["name"]): it["executable"]
            for it in messages
            if it.get("executable") and it["profile"]["test"]
        }

    def command(self, stage: Stage) -> list[str]:
        binary = self.binaries[(self.tree / stage.crate_folder).resolve(), stage.binary]
        listing = subprocess.check_output([binary, "--list", "--skip=provokes"], text=True)
        names = re.findall(rf"^({re.escape(stage.module)}\S+): test$", listing, re.MULTILINE)
        if not names:
            sys.exit(f"{stage} has no tests")
        return [binary, "--color=never", "--exact", *names]

    def first_failure(self, stage: Stage, bug_number: int, seconds: float) -> str | None:
        folder = self.tree / stage.crate_folder
        environment = os.environ | {
            VARIABLE: str(bug_number),
            "CARGO_MANIFEST_DIR": str(folder),
            "INSTA_UPDATE": "no",
            "INSTA_WORKSPACE_ROOT": str(self.tree),
            # The case that caught one bug must not help with the next.
            "PROPTEST_DISABLE_FAILURE_PERSISTENCE": "1",
            "PROPTEST_MAX_SHRINK_ITERS": "0",
            "RUST_BACKTRACE": "0",
        }
        with subprocess.Popen(
            self.command(stage),
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            errors="replace",
        ) as process:
            deadline = time.monotonic() + seconds
            timer = threading.Timer(seconds, process.kill)
            timer.start()
            try:
                for line in process.stdout or []:
                    if failed := re.match(r"test (\S+) .*FAILED$", line):
                        return failed[1]
                status = process.wait()
            finally:
                timer.cancel()
                process.kill()
        if status == 0:
            return None
        if time.monotonic() >= deadline:
            return f"{stage} hangs (stopped after {seconds:.0f} s)"
        return f"{stage} crashes (status {status})"
