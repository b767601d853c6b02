"""Optimizes every module that Warp compiles for CUDA."""

import importlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import _jit, _toolkit

__all__ = ["disable", "enable"]

_FOLDER = "ptx-opt-"

_current: _jit.Settings | None = None


def enable(
    assume: Sequence[str] = (),
    *,
    expect: Sequence[str] = (),
    check_assumptions: bool = False,
    measure: bool = False,
) -> None:
    """Optimizes the modules that are compiled from now on. A second call replaces the options of the first.

    The facts are as for `ptx_opt.optimize`. With `measure`, only what executes fewer machine instructions is kept.
    Raises `Error` if a fact cannot be read.
    """
    global _current
    settings = _jit.Settings.of(assume, expect, check_assumptions, measure)
    build = importlib.import_module("warp._src.build")
    _jit.wrap(build, "init_kernel_cache", _start_cache)
    _jit.wrap(build, "build_cuda", _build)
    _current = settings
    _switch_cache()


def disable() -> None:
    """Undoes `enable`."""
    global _current
    if _current:
        _current = None
        _switch_cache()


def _context() -> Any:
    return importlib.import_module("warp._src.context")


def _config() -> Any:
    return importlib.import_module("warp").config


def _own_folder(settings: _jit.Settings) -> str:
    return _FOLDER + _toolkit.cache_key(settings.key, _toolkit.find_ptxas((0, 0), is_only_a_check=True))


def _start_cache(original: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
    original(*arguments, **keywords)
    _switch_cache(has_started=True)


def _switch_cache(*, has_started: bool = False) -> None:
    """The key is a folder, since modules that are built ahead of time must keep their names."""
    if has_started or _context().runtime is not None:
        folder = Path(_config().kernel_cache_dir)
        folder = folder.parent if folder.name.startswith(_FOLDER) else folder
        folder /= _own_folder(_current) if _current else ""
        folder.mkdir(exist_ok=True)
        _config().kernel_cache_dir = os.fspath(folder)


def _build(original: Callable[..., None], source: str, arch: int, output: str, **options: Any) -> None:
    settings, path = _current, Path(output)
    if settings is None:
        return original(source, arch, output, **options)
    wants_ptx, release = path.suffix == ".ptx", _context().runtime.toolkit_version
    ptxas = _toolkit.find_ptxas(release, is_only_a_check=wants_ptx)
    ptx_path, name = path.with_suffix(".ptx"), Path(source).name

    result = None
    if Path(_config().kernel_cache_dir).name != _own_folder(settings):
        reason = "`kernel_cache_dir` has changed, so call `enable` again"
        _jit.Module("warp", name, b"").pass_over(reason, is_fault=True)
        return original(source, arch, output, **options)
    if not wants_ptx and ptxas is None:
        _jit.Module("warp", name, b"").pass_over(_toolkit.no_ptxas(release), is_fault=True)
    elif not wants_ptx and options.get("fatbins"):
        _jit.Module("warp", name, b"").pass_over("it is linked with code that has no LTO IR")
    else:
        original(source, arch, os.fspath(ptx_path), **options)
        module = _jit.Module("warp", name, ptx_path.read_bytes())
        if options.get("optimization_level", 3) != 3 or options.get("config") == "debug":
            module.pass_over("it is a debug build, or has a lower optimization level")
        elif not wants_ptx and re.search(rb"^\s*tex\.", module.ptx, re.MULTILINE):
            module.pass_over("Warp compiles textures differently for a cubin")
        else:
            flags = [f"-arch=sm_{arch}{options.get('arch_suffix', '')}"] + ["-lineinfo"] * options.get(
                "lineinfo", False
            )
            result = module.optimize(
                settings, ptxas, flags + ["--fmad=false"] * (not options.get("fuse_fp", True))
            )

    if wants_ptx:
        if result:
            # The driver reads up to a NUL, as NVRTC writes it.
            path.write_bytes(result.ptx + b"\0")
        return None
    ptx_path.unlink(missing_ok=True)
    if result and result.cubin:
        path.write_bytes(result.cubin)
        return None
    return original(source, arch, output, **options)
