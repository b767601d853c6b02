#!/usr/bin/env python3
"""Installs groups of the tools that tools.toml pins, unless they are there."""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINS = tomllib.loads((ROOT / "tests/tools.toml").read_text())
TOOLS = ROOT / "target/tools"
CONDA = ROOT / "target/conda"
VIEWERS = ROOT / "tests/viewers"
PYTHON = TOOLS / "bin/python"
PIP_INSTALL = [sys.executable, "-m", "pip", "--python", str(PYTHON), "install"]
PIP_INSTALL += ["--quiet", "--disable-pip-version-check", "--no-compile"]


def is_installed(record: Path, packages: list[str]) -> bool:
    return record.exists() and record.read_text().split() == packages


def create_environment() -> None:
    venv.create(TOOLS, clear=True, symlinks=True)
    # The Rust tests look for `nvidia/` beside `bin/`.
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(TOOLS)}))
    (TOOLS / "nvidia").symlink_to(site_packages.relative_to(TOOLS) / "nvidia")


def install_from_pypi(group: str) -> None:
    if not PYTHON.exists():
        create_environment()
    packages = [f"{name}=={PINS['versions'][name]}" for name in PINS["pip"][group]]
    record = TOOLS / f"{group}.txt"
    if not is_installed(record, packages):
        # `ptxas` runs without the rest of the compiler, which is large.
        options = ["--no-deps"] if group == "rust" else []
        subprocess.run([*PIP_INSTALL, *options, *packages], check=True)
        record.write_text("\n".join(packages))


def install_from_conda() -> None:
    create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
    for name, packages in PINS["conda"].items():
        record = CONDA / name / "pins.txt"
        if not is_installed(record, packages):
            shutil.rmtree(record.parent, ignore_errors=True)
            subprocess.run([*create, record.parent, *packages], check=True)
            record.write_text("\n".join(packages))


def install_from_debian() -> None:
    status = subprocess.run(["dpkg", "--status", *PINS["debian"]], capture_output=True, check=False)
    if status.returncode != 0:
        apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "-y", "--no-install-recommends", *PINS["debian"]], check=True)


def install(groups: Iterable[str]) -> None:
    for group in groups:
        if group in PINS["pip"]:
            install_from_pypi(group)
        if group == "toolchains":
            install_from_conda()
        elif group == "viewers":
            subprocess.run(["npm", "install", "--silent"], cwd=VIEWERS, check=True)
        elif group == "debian":
            install_from_debian()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", choices=[*PINS["pip"], "viewers", "debian"])
    install(parser.parse_args().groups)
