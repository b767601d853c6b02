#!/usr/bin/env python3
"""Runs the tests that need other compilers. With arguments, only `unittest` runs, and gets them."""

import os
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
VENV = ROOT / "target" / "toolchains"
PYTHON = VENV / "bin" / "python"
PACKAGES = [
    "maturin==1.17.0",
    "mypy==2.5.0",
    "nvidia-cuda-cccl==13.3.5.0.6",
    "nvidia-cuda-crt==13.5.79",
    "nvidia-cuda-cuobjdump==13.5.76",
    "nvidia-cuda-nvcc==13.5.37",
    "nvidia-cuda-nvdisasm==13.5.76",
    "nvidia-cuda-runtime==13.5.76",
    "nvidia-nvvm==13.5.79",
    "triton==3.9.0",
]
# PoCL needs an older `spirv-tools` than knows the gathers, so each has its own folder.
CONDA = ROOT / "target" / "conda"
PROGRAMS = {"spirv-tools": ["spirv-tools=2026.4"], "pocl": ["pocl-cpu=7.1", "pyopencl=2026.1.1"]}


def install_programs() -> None:
    for name, packages in PROGRAMS.items():
        pins = CONDA / name / "pins.txt"
        if not pins.exists() or pins.read_text().split() != packages:
            create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
            shutil.rmtree(pins.parent, ignore_errors=True)
            subprocess.run([*create, str(pins.parent), *packages], check=True)
            pins.write_text("\n".join(packages))


def install(environment: dict[str, str]) -> None:
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    pins = VENV / "pins.txt"
    if not pins.exists() or pins.read_text().split() != PACKAGES:
        subprocess.run([sys.executable, "-m", "venv", "--clear", VENV], check=True)
        subprocess.run([*pip, *PACKAGES], check=True)
        pins.write_text("\n".join(PACKAGES))
    quick_build = {**environment, "MATURIN_PEP517_ARGS": "--locked --profile dev"}
    subprocess.run([*pip, "--no-build-isolation", "--force-reinstall", ROOT], env=quick_build, check=True)


def with_llvm() -> int:
    """It keeps `PATH`, since another would make cargo build again."""
    tools = {"PTX_OPT_TOOLS": sysconfig.get_path("purelib", "venv", {"base": str(VENV)})}
    command = ["cargo", "test", "--locked", "--tests", "--", "--ignored", "with_llvm::"]
    return subprocess.run(command, cwd=ROOT, env=os.environ | tools, check=False).returncode


def main() -> int:
    environment = {**os.environ, "PATH": f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}"}
    install(environment)
    install_programs()

    def in_python(arguments: list[str]) -> int:
        command = [str(PYTHON), "-B", "-m", "unittest", *arguments]
        return subprocess.run(command, cwd=HERE, env=environment, check=False).returncode

    if sys.argv[1:]:
        return in_python(sys.argv[1:])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        statuses = list(pool.map(in_python, [[file.stem] for file in sorted(HERE.glob("test_*.py"))]))
    return int(any([*statuses, with_llvm()]))


if __name__ == "__main__":
    sys.exit(main())
