#!/usr/bin/env python3
"""Installs the last commit in each way that users can, outside the checkout, and optimizes a file with each.

It builds the optimizer six times, so it is not part of CI.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples/bytes-to-floats.ptx"
IMPORT = "import sys, ptx_opt; print(ptx_opt.optimize(open(sys.argv[1]).read()))"


def run(folder: Path, *command: str | Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def expect_optimized(route: str, ptx: str) -> None:
    if "ret;" not in ptx or "and.b32" in ptx:
        sys.exit(f"{route}: not optimized:\n{ptx}")
    print(f"{route}: works", flush=True)


def try_git(folder: Path) -> None:
    run(folder, "cargo", "install", "--quiet", "--git", ROOT.as_uri(), "--root", "git", "ptx-opt")
    expect_optimized("cargo install --git", run(folder, folder / "git/bin/ptx-opt", EXAMPLE))


def try_crates(folder: Path, clone: Path) -> None:
    run(clone, "cargo", "package", "--quiet", "--workspace", "--no-verify", "--target-dir", folder)
    patches = []
    for crate in (folder / "package").glob("*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(folder / "crates", filter="data")
        name = crate.stem.rpartition("-")[0]
        unpacked = (folder / "crates" / crate.stem).rename(folder / "crates" / name)
        patches += ["--config", f'patch.crates-io.{name}.path="{unpacked}"']
    run(folder, "cargo", "install", "--quiet", *patches, "--path", "crates/ptx-opt", "--root", "crates")
    expect_optimized("cargo package", run(folder, folder / "crates/bin/ptx-opt", EXAMPLE))

    user = Path(shutil.copytree(clone / "examples/build-script", folder / "user"))
    manifest = user / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace('path = "../../cli", ', ""))
    expect_optimized("build.rs", run(user, "cargo", "run", "--quiet", *patches))


def try_c(folder: Path, clone: Path) -> None:
    run(clone, "cargo", "build", "--quiet", "--release", "--package", "ptx-opt-c")
    libraries, compiler = folder / "target/release", ["cc", f"-I{clone}/bindings/c/include"]
    compiler += [str(clone / "tests/toolchains/c_api.c"), "-o", "c-user"]
    for kind, options in {
        "shared": [f"-L{libraries}", "-lptxopt", f"-Wl,-rpath,{libraries}"],
        "static": [f"{libraries}/libptxopt.a", "-lm", "-lpthread", "-ldl"],
    }.items():
        run(folder, *compiler, *options)
        expect_optimized(f"the {kind} C library", run(folder, folder / "c-user"))


def try_pip(folder: Path, route: str, requirement: str | Path) -> None:
    run(folder, sys.executable, "-m", "venv", "--clear", "venv")
    run(folder, folder / "venv/bin/pip", "install", "--quiet", requirement)
    expect_optimized(f"{route}, command", run(folder, folder / "venv/bin/ptx-opt", EXAMPLE))
    expect_optimized(f"{route}, module", run(folder, folder / "venv/bin/python", "-c", IMPORT, EXAMPLE))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, clone = Path(name), Path(name, "clone")
        os.environ |= {"CARGO_TARGET_DIR": str(folder / "target"), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        run(folder, "git", "clone", "--quiet", ROOT, clone)
        try_git(folder)
        try_crates(folder, clone)
        try_c(folder, clone)
        try_pip(folder, "pip install from git", f"git+{ROOT.as_uri()}")
        run(folder, folder / "venv/bin/pip", "wheel", "--quiet", clone)
        [wheel] = folder.glob("ptx_opt-*-abi3-*.whl")
        try_pip(folder, "the wheel", wheel)


if __name__ == "__main__":
    main()
