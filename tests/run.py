#!/usr/bin/env python3
"""Runs the tests that need no other compiler, after installing their tools.

Arguments go to `cargo test`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / "target" / "tools"
PACKAGES = ["nvidia-cuda-nvcc==13.5.37", "nvidia-cuda-nvdisasm==13.5.76", "z3-solver==5.5.0.0"]


def install_tools() -> None:
    installed = TOOLS / "installed.txt"
    if installed.exists() and installed.read_text().split() == PACKAGES:
        return
    shutil.rmtree(TOOLS, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", str(TOOLS), *PACKAGES], check=True)
    installed.write_text("\n".join(PACKAGES))


def main() -> int:
    install_tools()
    command = ["cargo", "test", "--locked", *sys.argv[1:], "--", "--include-ignored", "--skip=with_llvm::"]
    environment = {**os.environ, "PTX_OPT_TOOLS": str(TOOLS)}
    return subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
