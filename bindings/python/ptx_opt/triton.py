"""Optimizes every kernel that Triton compiles for an NVIDIA GPU, those of `torch.compile` too."""

import hashlib
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from . import _inductor, _jit, _triton_facts

__all__ = ["disable", "enable"]

# Older ones have the hook, but may leave its key out of their caches.
_OLDEST_TRITON = (3, 7)


def enable(
    assume: Sequence[str] = (),
    *,
    expect: Sequence[str] = (),
    check_assumptions: bool = False,
    measure: bool = False,
) -> None:
    """Optimizes the kernels that are compiled from now on. A second call replaces the options of the first.

    `expect` and `assume` are as for `ptx_opt.optimize`, but name arguments as the kernel's source does:
    "KERNEL:width == 4096". With `measure`, only what executes fewer machine instructions is kept. Raises `Error`
    if a fact cannot be read.
    """
    settings = _jit.Settings.of(assume, expect, check_assumptions, measure, _triton_facts.for_any_kernel)
    version = importlib.import_module("triton").__version__
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_TRITON:
        raise RuntimeError(f"Triton {version} is too old: ptx_opt needs 3.7 or later")
    _switch_to(settings)
    _inductor.install()


def disable() -> None:
    """Undoes `enable`."""
    _switch_to(None)


def _settings() -> _jit.Settings | None:
    return _current.settings if _current else None


def _switch_to(settings: _jit.Settings | None) -> None:
    global _current
    runtime = _knobs().runtime
    if _current and runtime.add_stages_inspection_hook is _current:
        runtime.add_stages_inspection_hook = _current.earlier
    _current = _Hook(settings, runtime.add_stages_inspection_hook) if settings else None
    if _current:
        runtime.add_stages_inspection_hook = _current


def _knobs() -> Any:
    return importlib.import_module("triton.knobs")


@dataclass(frozen=True, eq=False)
class _Hook:
    settings: _jit.Settings
    earlier: Callable[..., Any] | None

    def __call__(self, *arguments: Any) -> Any:
        """With no arguments, Triton wants a key for its caches and a hash of that. It asks at every launch."""
        answer = self.earlier(*arguments) if self.earlier else ("", "")
        # Someone else's hook may still lead here.
        if self is not _current:
            return answer
        if not arguments:
            return self._extend(repr(answer)) if self.earlier else self._key
        backend, stages, options, _, capability = arguments[:5]
        if "ptx" in stages:
            _Compilation(self.settings, backend, options, capability).join(stages)
        return None

    @cached_property
    def _key(self) -> tuple[str, str]:
        return self._extend("")

    def _extend(self, earlier_key: str) -> tuple[str, str]:
        key = f"{earlier_key}ptx-opt {self.settings.key}"
        return key, hashlib.sha256(key.encode()).hexdigest()


class _Compilation:
    """Our part in the stages of one kernel."""

    def __init__(self, settings: _jit.Settings, backend: Any, options: Any, capability: int) -> None:
        self.settings, self.backend, self.options, self.capability = settings, backend, options, capability
        self.has_facts = bool(settings.assume or settings.expect)
        self.declared = _triton_facts.declared_arguments() if self.has_facts else None
        self.names: list[str] = []
        # By their optimized PTX.
        self.originals: dict[str, _jit.Module] = {}

    def join(self, stages: dict[str, Any]) -> None:
        self.theirs = dict(stages)
        stages.update(llir=self.make_ir, ptx=self.make_ptx, cubin=self.make_cubin)

    def make_ir(self, module: object, metadata: dict[str, Any]) -> object:
        self.names = _triton_facts.arguments(module) if self.has_facts else []
        return self.theirs["llir"](module, metadata)

    def make_ptx(self, source: object, metadata: dict[str, Any]) -> str:
        original = str(self.theirs["ptx"](source, metadata))
        module = _jit.Module("triton", metadata["name"], original.encode())
        if _knobs().nvidia.disable_ptxas_opt:
            module.pass_over("it is a debug build")
            return original
        settings = _triton_facts.numbered(self.settings, self.names, original)
        complaints = _triton_facts.misnamed(self.settings, module.name, self.declared or self.names)

        compiler = importlib.import_module("triton.backends.nvidia.compiler")
        ptxas = compiler.get_ptxas(self.backend.target.arch).path
        nvdisasm = _knobs().nvidia.nvdisasm.path if settings.measure else None
        options = [f"-arch={compiler.sm_arch_from_capability(self.capability)}"]
        options += (self.options.ptx_options or "").split()
        result = module.optimize(
            settings, ptxas, options, assembles=False, nvdisasm=nvdisasm, complaints=complaints
        )
        if result is None or result.ptx == module.ptx:
            return original
        self.originals[result.ptx.decode()] = module
        return result.ptx.decode()

    def make_cubin(self, ptx: str, metadata: dict[str, Any]) -> object:
        try:
            return self.theirs["cubin"](ptx, metadata)
        except importlib.import_module("triton.runtime.errors").PTXASError:
            if ptx not in self.originals:
                raise
        original = self.originals[ptx]
        cubin = self.theirs["cubin"](original.ptx.decode(), metadata)
        original.pass_over(
            "ptxas failed on the optimized PTX; please report this, with the kernel", is_fault=True
        )
        return cubin


_current: _Hook | None = None
