"""Finds a `ptxas` that goes with another package's compiler."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

Release = tuple[int, int]


def _folders() -> Iterator[Path]:
    """Those of NVIDIA's packages on PyPI, then of installed toolkits."""
    spec = importlib.util.find_spec("nvidia")
    for root in (spec and spec.submodule_search_locations) or []:
        yield from sorted(Path(root).glob("*/bin"))
    yield from map(Path, os.get_exec_path())
    for home in os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda":
        if home:
            yield Path(home, "bin")


@functools.cache
def _release(ptxas: str) -> Release:
    try:
        output = subprocess.run([ptxas, "--version"], capture_output=True, check=False).stdout
    except OSError:
        output = b""
    found = re.search(rb"release (\d+)\.(\d+)", output)
    return (int(found[1]), int(found[2])) if found else (0, 0)


def find_ptxas(release: Release, *, is_only_a_check: bool = False) -> str | None:
    """The nearest one that reads the PTX of this release of CUDA.

    Its cubins must load under the same drivers, so it has the same major version, unless it `is_only_a_check`.
    """
    chosen = os.environ.get("PTX_OPT_PTXAS")
    paths = (
        [chosen]
        if chosen
        else dict.fromkeys(filter(None, (shutil.which("ptxas", path=folder) for folder in _folders())))
    )
    releases = {path: _release(path) for path in paths}
    fit = [
        path for path, own in releases.items() if own >= release and (is_only_a_check or own[0] == release[0])
    ]
    return min(fit, key=releases.__getitem__, default=None)


def cache_key(settings_key: str, ptxas: str | None) -> str:
    """Code that was left as it was for want of a `ptxas` must not be served once there is one."""
    major, minor = _release(ptxas) if ptxas else (0, 0)
    return f"{settings_key}_{major}_{minor}"


def no_ptxas(release: Release) -> str:
    major, minor = release
    package = "nvidia-cuda-nvcc" if major >= 13 else f"nvidia-cuda-nvcc-cu{major}"
    advice = f"run `pip install '{package}=={major}.{minor}.*'`, or name one in PTX_OPT_PTXAS"
    if chosen := os.environ.get("PTX_OPT_PTXAS"):
        advice = f"PTX_OPT_PTXAS names {chosen}, which is not one"
    return f"there is no ptxas for CUDA {major}.{minor}: {advice}"


def require_ptxas(release: Release) -> str:
    if ptxas := find_ptxas(release):
        return ptxas
    raise RuntimeError(no_ptxas(release))
