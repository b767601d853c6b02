"""Optimizes every kernel that CuPy compiles with NVRTC."""

import importlib
import re
from collections.abc import Callable, Sequence
from typing import Any

from . import _jit, _toolkit

__all__ = ["disable", "enable"]

# The options of NVRTC that are those of `ptxas` too.
_SHARED = re.compile(r"--?(maxrregcount|fmad|Ofast-compile|Ofc)=\w+|-lineinfo|--generate-line-info")
_ARCHITECTURE = re.compile(r"(?:-arch|--gpu-architecture)=(?:sm|compute)_(\w+)")
_FOR_PTXAS = re.compile(r"(?:-Xptxas|--ptxas-options)=(.*)")
_RELOCATABLE = re.compile(
    r"-dc|--device-c|(-rdc|--relocatable-device-code)=true|-ewp|--extensible-whole-program"
)
# Those whose value is the next argument.
_UNREAD = re.compile(
    r"-Xptxas|--ptxas-options|--?(maxrregcount|fmad|Ofast-compile|Ofc|rdc|relocatable-device-code)"
)

_current: tuple[_jit.Settings, str] | None = None


def enable(
    assume: Sequence[str] = (),
    *,
    expect: Sequence[str] = (),
    check_assumptions: bool = False,
    measure: bool = False,
) -> None:
    """Optimizes the kernels that are compiled from now on. A second call replaces the options of the first.

    The facts are as for `ptx_opt.optimize`. With `measure`, only what executes fewer machine instructions is kept.
    Raises `Error` if a fact cannot be read, and `RuntimeError` if there is no `ptxas` to go with CuPy's NVRTC.
    """
    global _current
    settings = _jit.Settings.of(assume, expect, check_assumptions, measure)
    ptxas = _toolkit.require_ptxas(_compiler().nvrtc.getVersion())
    _jit.wrap(_compiler(), "_compile_with_cache_cuda", _compile_with_cache)
    _jit.wrap(_compiler()._NVRTCProgram, "compile", _compile)
    _current = settings, ptxas


def disable() -> None:
    """Undoes `enable`."""
    global _current
    _current = None


def _compiler() -> Any:
    return importlib.import_module("cupy.cuda.compiler")


def _compile_with_cache(
    original: Callable[..., object], source: str, options: Sequence[str], *arguments: Any, **keywords: Any
) -> object:
    """The options are part of the cache's key."""
    key = [f"-DPTX_OPT_KEY={_toolkit.cache_key(_current[0].key, _current[1])}"] if _current else []
    return original(source, (*options, *key), *arguments, **keywords)


def _compile(
    original: Callable[..., tuple[bytes, object]],
    program: Any,
    options: Sequence[str] = (),
    *rest: Any,
    **keywords: Any,
) -> tuple[bytes, object]:
    current, (code, names) = _current, original(program, options, *rest, **keywords)
    # CuPy compiles an empty program to learn the version.
    if current is None or program.method == "lto" or not program.src:
        return code, names
    module = _jit.Module("cupy", _name(program.src), _compiler().nvrtc.getPTX(program.ptr))
    ptxas_options = _ptxas_options(options)
    if ptxas_options is None:
        module.pass_over("it is linked later, or has an option for ptxas whose value is a separate argument")
    elif result := module.optimize(*current, ptxas_options):
        code = result.ptx if program.method == "ptx" else result.cubin or code
    return code, names


def _name(source: str) -> str:
    """CuPy's own name for a program is a hash."""
    kernel = re.search(r"__global__\s+void\s+(\w+)", source)
    return kernel[1] if kernel else "a CuPy module"


def _ptxas_options(options: Sequence[str]) -> list[str] | None:
    """Those with which NVRTC has assembled it as a whole program, if it has."""
    found = []
    for option in (it.strip() for it in options):
        if _RELOCATABLE.fullmatch(option) or _UNREAD.fullmatch(option.split()[0] if option else ""):
            return None
        if architecture := _ARCHITECTURE.fullmatch(option):
            found.append(f"-arch=sm_{architecture[1]}")
        elif passed := _FOR_PTXAS.fullmatch(option):
            found += passed[1].replace(",", " ").split()
        elif _SHARED.fullmatch(option):
            found.append(option)
    return found
