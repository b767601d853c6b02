"""Optimizes every kernel that Triton compiles for an NVIDIA GPU."""

import hashlib
import importlib
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from ._api import Error, optimize, optimize_apart
from ._native import VERSION

__all__ = ["disable", "enable"]

# Older ones have the hook, but may leave its key out of their caches.
_OLDEST_TRITON = (3, 9)
_FACT = re.compile(r"((?:.*:)?\s*(?:dereferenceable\s*\(\s*)?)(%?[\w.]*)(.*)", re.DOTALL)
_LAUNCH_SIZE = re.compile(r"%?(ntid|nctaid)\.[xyz]")
# Triton appends two pointers to scratch memory.
_HIDDEN_PARAMETERS = 2


def enable(
    assume: Sequence[str] = (), *, expect: Sequence[str] = (), check_assumptions: bool = False
) -> None:
    """Optimizes the kernels that are compiled from now on. A second call replaces the options of the first.

    `expect` and `assume` are as for `ptx_opt.optimize`, but name arguments as the kernel's source does:
    "KERNEL:width == 4096". Raises `Error` if a fact cannot be read.
    """
    global _current
    _check("assume", assume)
    _check("expect", expect)
    version = importlib.import_module("triton").__version__
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_TRITON:
        raise RuntimeError(f"Triton {version} is too old: ptx_opt needs 3.9 or later")
    disable()
    runtime = _knobs().runtime
    _current = _Hook(tuple(assume), tuple(expect), check_assumptions, runtime.add_stages_inspection_hook)
    runtime.add_stages_inspection_hook = _current


def disable() -> None:
    """Undoes `enable`."""
    global _current
    runtime = _knobs().runtime
    if _current and runtime.add_stages_inspection_hook is _current:
        runtime.add_stages_inspection_hook = _current.earlier
    _current = None


def _knobs() -> Any:
    return importlib.import_module("triton.knobs")


def _check(keyword: Literal["assume", "expect"], facts: Sequence[str]) -> None:
    """Raises what no kernel could put right, about the fact as it was written."""
    if isinstance(facts, str):
        raise TypeError(f"`{keyword}` is a list of facts")
    for fact in facts:
        subject = _parts(fact)[1]
        if re.fullmatch(r"param\d+", subject):
            reason = "name the argument, since Triton leaves out those that equal 1 and renumbers the rest"
            raise Error(f"cannot {keyword} `{fact}`: {reason}", None, None, "")
        numbered = _numbered([fact], [subject])
        assume, expect = (numbered, []) if keyword == "assume" else ([], numbered)
        try:
            optimize(".version 8.0 .target sm_90", assume, expect=expect, skip_unmatched_assumptions=True)
        except Error as error:
            raise Error(error.message.replace(numbered[0].strip(), fact, 1), None, None, "") from None


def _parts(fact: str) -> tuple[str, ...]:
    """What comes before the subject, the subject, and what follows it."""
    return _FACT.fullmatch(fact).groups("")  # type: ignore[union-attr]


def _numbered(facts: Sequence[str], arguments: list[str]) -> list[str]:
    """With a number for each name. A fact about an argument that the kernel lacks is left out."""
    numbered = []
    for before, subject, after in map(_parts, facts):
        if _LAUNCH_SIZE.fullmatch(subject):
            numbered.append(before + subject + after)
        elif subject in arguments:
            numbered.append(f"{before}param{arguments.index(subject)}{after}")
    return numbered


def _arguments(module: object) -> list[str]:
    """The names of a kernel's arguments, from its last form in MLIR."""
    header = re.search(r"^\s*tt\.func public .*", str(module), re.MULTILINE)
    return re.findall(r"[( ]%([\w.$-]+): ", header[0]) if header else []


def _warn(metadata: dict[str, Any], reason: str) -> None:
    warnings.warn(
        f"ptx-opt leaves `{metadata.get('name')}` as it was: {reason}", RuntimeWarning, stacklevel=1
    )


@dataclass(frozen=True, eq=False)
class _Hook:
    assume: tuple[str, ...]
    expect: tuple[str, ...]
    check_assumptions: bool
    earlier: Callable[..., Any] | None

    def __call__(self, *arguments: Any) -> Any:
        """With no arguments, Triton wants a key for its caches and a hash of that. It asks at every launch."""
        answer = self.earlier(*arguments) if self.earlier else ("", "")
        # Someone else's hook may still lead here.
        if self is not _current:
            return answer
        if not arguments:
            return self._extend(repr(answer)) if self.earlier else self._key
        if "ptx" in arguments[1] and not _knobs().nvidia.disable_ptxas_opt:
            self._wrap(arguments[1])
        return None

    @cached_property
    def _key(self) -> tuple[str, str]:
        return self._extend("")

    def _extend(self, earlier_key: str) -> tuple[str, str]:
        key = f"{earlier_key}ptx-opt {VERSION} {self.assume!r} {self.expect!r} {self.check_assumptions}"
        return key, hashlib.sha256(key.encode()).hexdigest()

    def _wrap(self, stages: dict[str, Any]) -> None:
        make_ir, make_ptx, make_cubin = stages["llir"], stages["ptx"], stages["cubin"]
        names: list[str] = []
        originals: dict[str, str] = {}

        def note_names(module: object, metadata: dict[str, Any]) -> object:
            names[:] = _arguments(module) if self.assume or self.expect else []
            return make_ir(module, metadata)

        def make_optimized_ptx(source: object, metadata: dict[str, Any]) -> str:
            original = make_ptx(source, metadata)
            optimized = self._optimize(original, names, metadata)
            originals[optimized] = original
            return optimized

        def assemble(ptx: str, metadata: dict[str, Any]) -> object:
            try:
                return make_cubin(ptx, metadata)
            except importlib.import_module("triton.runtime.errors").PTXASError:
                if originals.get(ptx, ptx) == ptx:
                    raise
            cubin = make_cubin(originals[ptx], metadata)
            _warn(metadata, "ptxas failed on the optimized PTX; please report this, with the kernel")
            return cubin

        stages.update(llir=note_names, ptx=make_optimized_ptx, cubin=assemble)

    def _optimize(self, ptx: str, names: list[str], metadata: dict[str, Any]) -> str:
        header = re.search(r"\.entry [^)]*", ptx)
        is_aligned = header is not None and header[0].count(".param ") == len(names) + _HIDDEN_PARAMETERS
        arguments = names if is_aligned else []
        assume, expect = _numbered(self.assume, arguments), _numbered(self.expect, arguments)
        try:
            return optimize_apart(ptx, assume, expect, self.check_assumptions)
        except Error as error:
            _warn(metadata, str(error))
            return ptx


_current: _Hook | None = None
