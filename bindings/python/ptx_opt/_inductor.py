"""Carries the hook for Triton into PyTorch's Inductor, which compiles in other processes and has caches of its own."""

import importlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import _jit

_LOAD = "_load_triton_kernel_from_source"
_LOG = "PTX_OPT_LOG"


def _hook() -> Any:
    return importlib.import_module("ptx_opt.triton")


class _Loader:
    """Inductor sends this function to a worker with each kernel, so it brings the settings of that moment along."""

    def __call__(self, *arguments: Any, **keywords: Any) -> object:
        return _real_loader()(*arguments, **keywords)

    def __reduce__(self) -> tuple[object, ...]:
        return _arrive, (_hook()._settings(), os.environ.get(_LOG, ""))


def _real_loader() -> Any:
    return getattr(importlib.import_module("torch._inductor.codecache"), _LOAD)


def _arrive(settings: _jit.Settings | None, log: str) -> object:
    os.environ[_LOG] = log
    if settings != _hook()._settings():
        _hook()._switch_to(settings)
    return _real_loader()


def _reach_workers(async_compile: ModuleType) -> None:
    if not hasattr(async_compile, _LOAD):
        raise RuntimeError(
            f"ptx_opt does not support this version: `{async_compile.__name__}` has no `{_LOAD}`"
        )
    setattr(async_compile, _LOAD, _Loader())


def _describe_graph(original: Callable[..., None], details: Any, *arguments: Any, **keywords: Any) -> None:
    original(details, *arguments, **keywords)
    if settings := _hook()._settings():
        details.ptx_opt = settings.key


def _key_graphs(codecache: ModuleType) -> None:
    """A cached graph has its machine code with it. The public `cache_key_tag` would count in one thread only."""
    _jit.wrap(codecache.FxGraphHashDetails, "__init__", _describe_graph)


_PATCHES = {"torch._inductor.async_compile": _reach_workers, "torch._inductor.codecache": _key_graphs}


def _patch(module: ModuleType) -> None:
    try:
        _PATCHES[module.__name__](module)
    except (AttributeError, RuntimeError) as error:
        _jit.warn(f"kernels from torch.compile may not be optimized: {error}")


class _Finder:
    """Patches those modules once they are imported. Importing them here would take seconds."""

    def __init__(self, names: set[str]) -> None:
        self.names = names

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.names:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, *_) for finder in others)), None)  # type: ignore[arg-type]
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                # One loader may serve many modules.
                if module.__name__ == name:
                    _patch(module)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


_is_installed = False


def install() -> None:
    global _is_installed
    if not _is_installed:
        _is_installed = True
        for name in _PATCHES.keys() & sys.modules.keys():
            _patch(sys.modules[name])
        sys.meta_path.insert(0, _Finder(_PATCHES.keys() - sys.modules.keys()))
