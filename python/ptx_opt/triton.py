"""Optimizes every kernel that Triton compiles for an NVIDIA GPU."""

import hashlib
import importlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ._api import Error, optimize
from ._native import VERSION

__all__ = ["disable", "enable"]


def enable(assume: Sequence[str] = (), *, check_assumptions: bool = False) -> None:
    """Optimizes the kernels that are compiled from now on. A second call replaces the options of the first.

    `assume` is as for `ptx_opt.optimize`: write "KERNEL:FACT", or the fact is about every kernel. Raises
    `Error` if one cannot be read.
    """
    optimize(".version 8.0 .target sm_90", assume, skip_unmatched_assumptions=True)
    runtime = _knobs().runtime
    if not hasattr(runtime, "add_stages_inspection_hook"):
        raise RuntimeError("this Triton is too old to have `add_stages_inspection_hook`")
    disable()
    earlier = runtime.add_stages_inspection_hook
    runtime.add_stages_inspection_hook = _Hook(tuple(assume), check_assumptions, earlier)


def disable() -> None:
    """Undoes `enable`, unless another hook has been installed since."""
    runtime = _knobs().runtime
    if isinstance(runtime.add_stages_inspection_hook, _Hook):
        runtime.add_stages_inspection_hook = runtime.add_stages_inspection_hook.earlier


def _knobs() -> Any:
    return importlib.import_module("triton.knobs")


@dataclass(frozen=True)
class _Hook:
    assume: tuple[str, ...]
    check_assumptions: bool
    earlier: Callable[..., Any] | None

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        """With no arguments, Triton wants a key for its caches and a hash of that. It asks at every launch."""
        if not arguments:
            return self._extend(repr(self.earlier())) if self.earlier else self._key
        if self.earlier:
            self.earlier(*arguments)
        stages = arguments[1]
        if "ptx" in stages and not _knobs().nvidia.disable_ptxas_opt:
            make_ptx = stages["ptx"]
            stages["ptx"] = lambda source, metadata: self._optimize(make_ptx(source, metadata), metadata)
        return None

    @cached_property
    def _key(self) -> tuple[str, str]:
        return self._extend("")

    def _extend(self, earlier_key: str) -> tuple[str, str]:
        key = f"{earlier_key}ptx-opt {VERSION} {self.assume!r} {self.check_assumptions}"
        return key, hashlib.sha256(key.encode()).hexdigest()

    def _optimize(self, ptx: str, metadata: dict[str, Any]) -> str:
        try:
            return optimize(
                ptx, self.assume, check_assumptions=self.check_assumptions, skip_unmatched_assumptions=True
            )
        except Error as error:
            message = f"ptx-opt leaves `{metadata.get('name')}` as it was: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return ptx
