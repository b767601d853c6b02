"""Optimizes every kernel that Numba compiles for CUDA."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from . import _jit, _toolkit

__all__ = ["disable", "enable"]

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
    Raises `Error` if a fact cannot be read, and `RuntimeError` if there is no `ptxas` to go with Numba's NVRTC.
    """
    global _current
    settings = _jit.Settings.of(assume, expect, check_assumptions, measure)
    codegen = importlib.import_module("numba.cuda.codegen")
    if not hasattr(codegen.CUDACodeLibrary, "get_lto_ptx"):
        raise RuntimeError("ptx_opt needs the package numba-cuda, not the target that is built into Numba")
    _, major, minor = importlib.import_module("cuda.bindings.nvrtc").nvrtcVersion()
    ptxas = _toolkit.require_ptxas((major, minor))
    _jit.wrap(codegen.CUDACodeLibrary, "get_cubin", _get_cubin)
    _jit.wrap(codegen.JITCUDACodegen, "magic_tuple", _cache_key)
    _current = settings, ptxas


def disable() -> None:
    """Undoes `enable`."""
    global _current
    _current = None


def _cache_key(original: Callable[..., tuple[object, ...]], codegen: object) -> tuple[object, ...]:
    return (
        (*original(codegen), _toolkit.cache_key(_current[0].key, _current[1]))
        if _current
        else original(codegen)
    )


def _get_cubin(original: Callable[..., object], library: Any, cc: object = None) -> object:
    capability = library._ensure_cc(cc)
    if (
        _current
        and capability not in library._cubin_cache
        and (cubin := _compile(library, capability, *_current))
    ):
        object_code = importlib.import_module("numba.cuda.cudadrv.driver").ObjectCode
        library._cubin_cache[capability] = object_code.from_cubin(cubin)
        library._linkerinfo_cache[capability] = ""
    return original(library, cc)


def _joins_by_lto(file: object) -> bool:
    if isinstance(file, str):
        return file.endswith((".cu", ".ltoir"))
    return getattr(file, "kind", None) == "cu" or type(file).__name__ == "LTOIR"


def _compile(
    library: Any, capability: tuple[object, ...], settings: _jit.Settings, ptxas: str
) -> bytes | None:
    """nvJitLink would assemble the PTX as one part of a program, which can make it longer. So `ptxas` does."""
    is_whole = not library.needs_cudadevrt and all(
        library._lto and _joins_by_lto(it) for it in library._linking_files
    )
    texts = (
        [library.get_lto_ptx(capability)] if is_whole and library._lto else library.get_asm_strs(capability)
    )
    module = _jit.Module("numba", library.name, texts[0].encode())
    if "g" in library._nvvm_options:
        module.pass_over("it is a debug build")
    elif not is_whole:
        module.pass_over("it is linked with code that has no LTO IR")
    else:
        options = [f"-arch=sm_{''.join(map(str, capability))}"]
        options += ["-lineinfo"] * (".loc" in texts[0].replace(".local", ""))
        options += [f"-maxrregcount={library._max_registers}"] * bool(library._max_registers)
        result = module.optimize(settings, ptxas, options)
        return result.cubin if result else None
    return None
