"""Fetches the pinned compilers and source packages."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Mapping
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ptx-opt"
TEST_TOOLS = tomllib.loads((Path(__file__).resolve().parents[2] / "tests/tools.toml").read_text())


def as_in_tests(package: str) -> str:
    return f"{package}=={TEST_TOOLS['versions'][package]}"


PACKAGES = [
    as_in_tests("nvidia-cuda-nvcc"),
    as_in_tests("nvidia-cuda-cuobjdump"),
    as_in_tests("nvidia-cuda-nvdisasm"),
    as_in_tests("nvidia-cuda-cccl"),
    as_in_tests("nvidia-cuda-crt"),
    as_in_tests("nvidia-cuda-runtime"),
    as_in_tests("nvidia-nvvm"),
    as_in_tests("nvidia-cuda-nvrtc"),
    as_in_tests("numpy"),
    as_in_tests("triton"),
    as_in_tests("warp-lang"),
    "tinygrad==0.14.0",
    as_in_tests("numba-cuda"),
    as_in_tests("numba"),
    as_in_tests("llvmlite"),
    as_in_tests("cuda-bindings"),
    as_in_tests("cuda-core"),
    as_in_tests("cuda-pathfinder"),
]

# Host-only headers that the sources include but the pinned packages do not ship.
STUBS = {
    "curand_mtgp32_kernel.h": "",
    "texture_fetch_functions.h": "",
    "cublas_v2.h": """#pragma once
#define CUBLAS_VER_MAJOR 13
#define CUBLAS_VER_MINOR 0
typedef struct cublasContext *cublasHandle_t;
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
enum { CUBLAS_TF32_TENSOR_OP_MATH };
const char *cublasGetStatusString(cublasStatus_t);
cublasStatus_t cublasCreate(cublasHandle_t *), cublasSetMathMode(cublasHandle_t, int),
    cublasSetStream(cublasHandle_t, cudaStream_t), cublasSetWorkspace(cublasHandle_t, void *, size_t);
""",
}

TORCH_VERSION = "2.16.0"
TORCH_PYTHON_PACKAGES = [
    "filelock==4.7.0",
    "fsspec==2026.9.0",
    "jinja2==3.1.6",
    "markupsafe==3.0.4",
    "mpmath==1.3.0",
    "networkx==3.6.1",
    "sympy==1.14.0",
    "typing-extensions==4.16.0",
]
# torch links to gigabytes of libraries that only a GPU needs. Three names are bound as it loads.
TORCH_LIBRARIES = ["cublas.so.13", "cublasLt.so.13", "cudnn.so.9", "cufft.so.12", "cufile.so.0", "nccl.so.2"]
TORCH_LIBRARIES += ["cupti.so.13", "cusparse.so.12", "cusparseLt.so.0", "nvshmem_host.so.3"]
TORCH_LIBRARY_STUB = "int nvshmem_selected_device_transport, cuFileReadAsync, cuFileWriteAsync;\n"


class BuildError(Exception):
    pass


def run(
    *command: str | Path, folder: Path | None = None, environment: Mapping[str, str] | None = None
) -> None:
    done = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    if done.returncode:
        raise BuildError(
            f"{command[0]} exited with {done.returncode}:\n{done.stdout.decode(errors='replace')}"
        )


def system_program(name: str, package: str) -> str:
    if not shutil.which(name):
        print(f"installing {package} with apt", file=sys.stderr)
        apt = [*([] if os.geteuid() == 0 else ["sudo"]), "apt-get", "-o", "DPkg::Lock::Timeout=300"]
        run(*apt, "update", "-qq")
        run(*apt, "install", "-y", "--no-install-recommends", package)
    return name


class Toolchain:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.downloads, self.sources, self.stubs = folder / "dl", folder / "src", folder / "stubs"
        self.python = folder / "venv/bin/python"
        for subfolder in self.downloads, self.sources, self.stubs:
            subfolder.mkdir(exist_ok=True)
        for name, text in STUBS.items():
            (self.stubs / name).write_text(text)
        self.install_packages()
        [self.site_packages] = folder.glob("venv/lib/python*/site-packages")
        self.cuda = self.site_packages / "nvidia/cu13"

    def install_packages(self) -> None:
        installed = self.folder / "venv/pins"
        if installed.exists() and installed.read_text().split() == PACKAGES:
            return
        print("installing the toolchain", file=sys.stderr)
        run(sys.executable, "-m", "venv", self.folder / "venv")
        run(self.python, "-m", "pip", "install", "--no-compile", *PACKAGES)
        installed.write_text("\n".join(PACKAGES))

    def crate(self, name: str, version: str) -> Path:
        unpacked = self.sources / f"{name}-{version}"
        if not unpacked.exists():
            # This downloads the archive, and needs no project.
            run("cargo", "info", f"{name}@{version}", folder=self.folder)
            cargo_home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
            download = next(cargo_home.glob(f"registry/cache/*/{unpacked.name}.crate"))
            with tempfile.TemporaryDirectory(dir=self.sources) as part, tarfile.open(download) as archive:
                archive.extractall(part)
                Path(part, unpacked.name).rename(unpacked)
        return unpacked

    def wheel(self, name: str, version: str) -> Path:
        unpacked = self.sources / f"{name.replace('-', '_')}-{version}"
        if not unpacked.exists():
            options = ["--no-deps", "--only-binary", ":all:"]
            run(self.python, "-m", "pip", "download", *options, "-d", self.downloads, f"{name}=={version}")
            download = next(self.downloads.glob(f"{unpacked.name}-*.whl"))
            with tempfile.TemporaryDirectory(dir=self.sources) as part, zipfile.ZipFile(download) as archive:
                archive.extractall(Path(part, unpacked.name))
                Path(part, unpacked.name).rename(unpacked)
        return unpacked

    def torch_environment(self) -> dict[str, str]:
        """The variables with which the virtual environment can import torch."""
        torch, needs = self.wheel("torch", TORCH_VERSION), self.sources / f"torch-{TORCH_VERSION}-needs"
        if not needs.exists():
            with tempfile.TemporaryDirectory(dir=self.sources) as part:
                draft, stub = Path(part, needs.name), Path(part, "stub.cpp")
                options = ["--no-compile", "--no-deps", "--target", str(draft)]
                run(self.python, "-m", "pip", "install", *options, *TORCH_PYTHON_PACKAGES)
                stub.write_text(TORCH_LIBRARY_STUB)
                for library in TORCH_LIBRARIES:
                    run(system_program("g++", "g++"), "-shared", "-fPIC", stub, "-o", draft / f"lib{library}")
                draft.rename(needs)
        return {
            "PYTHONPATH": f"{torch}:{needs}",
            "LD_LIBRARY_PATH": f"{needs}:{self.cuda / 'lib'}",
            # With this, torch binds a function only when it calls it.
            "TORCH_USE_RTLD_GLOBAL": "1",
        }
