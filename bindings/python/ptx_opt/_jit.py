"""What the hooks for just-in-time compilers share. Nothing that goes wrong here may end the program."""

import functools
import hashlib
import marshal
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

from . import _api, _native, _worker


@dataclass(frozen=True)
class Settings:
    assume: tuple[str, ...]
    expect: tuple[str, ...]
    check_assumptions: bool
    measure: bool

    @classmethod
    def of(
        cls,
        assume: Sequence[str],
        expect: Sequence[str],
        check_assumptions: bool,
        measure: bool,
        spell: Callable[[str], str] = str,
    ) -> "Settings":
        """Raises what no kernel could put right. `spell` writes a fact as the optimizer takes it."""
        for keyword, facts in ("assume", assume), ("expect", expect):
            if isinstance(facts, str):
                raise TypeError(f"`{keyword}` is a list of facts")
            for fact in facts:
                _check(keyword, fact, spell)
        return cls(tuple(map(str, assume)), tuple(map(str, expect)), bool(check_assumptions), bool(measure))

    @functools.cached_property
    def key(self) -> str:
        """For a cache, and fit for a file's name or a macro's."""
        return hashlib.sha256(f"{_native.VERSION} {self!r}".encode()).hexdigest()[:16]

    def flags(self) -> list[str]:
        flags = [f"--assume={fact}" for fact in self.assume] + [f"--expect={fact}" for fact in self.expect]
        checks = self.check_assumptions and bool(self.assume)
        return flags + ["--check-assumptions"] * checks + ["--measure"] * self.measure


def _check(keyword: str, fact: str, spell: Callable[[str], str]) -> None:
    try:
        spelt = spell(fact)
    except ValueError as reason:
        raise _api.Error(f"cannot {keyword} `{fact}`: {reason}", None, None, "") from None
    assume, expect = ([spelt], []) if keyword == "assume" else ([], [spelt])
    try:
        _native.optimize(b".version 8.0 .target sm_90", assume, expect, False, True, None, is_logged=False)
    except _api.Error as error:
        raise _api.Error(error.message.replace(spelt.strip(), fact, 1), None, None, "") from None


class Result(NamedTuple):
    ptx: bytes
    cubin: bytes | None


@dataclass(frozen=True)
class Module:
    route: str
    name: str
    ptx: bytes

    def optimize(
        self,
        settings: Settings,
        ptxas: str | None,
        ptxas_options: Sequence[str],
        *,
        assembles: bool = True,
        nvdisasm: str | None = None,
        complaints: Sequence[str] = (),
    ) -> Result | None:
        """`None` if the original is to be used. There is a cubin if `assembles`, with a `ptxas`, and a change.

        `complaints` are the hook's own warnings, which then reach the log.
        """
        tools = (ptxas, nvdisasm, list(ptxas_options), assembles)
        request = (self.route, self.name, self.ptx, settings.flags(), *tools, list(complaints))
        # In a frozen program, or one that embeds Python, the executable would do something else altogether.
        if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.lower().startswith("python"):
            result, messages = _native.jit(*request, is_guest=True)
        else:
            result, messages = self._optimize_apart(request)
        warn(*messages)
        return Result(*result) if result else None

    def _optimize_apart(self, request: tuple[object, ...]) -> "_native.Answer":
        command, sent = _worker.command_line(), marshal.dumps(cast(Any, request))
        try:
            done = subprocess.run(command, input=sent, capture_output=True, check=False)
            return cast("_native.Answer", marshal.loads(done.stdout))
        except OSError as error:
            self.pass_over(f"cannot start the optimizer: {error}", is_fault=True)
        except (EOFError, ValueError, TypeError):
            log = done.stderr.decode(errors="replace")
            self.pass_over(f"the optimizer died (status {done.returncode})\n{log}".strip(), is_fault=True)
        return None, []

    def pass_over(self, reason: str, *, is_fault: bool = False) -> None:
        """Records that it stays as it was. A fault also gets a warning."""
        warn(*_native.pass_over(self.route, self.name, self.ptx, reason, is_fault))


def warn(*messages: str) -> None:
    for message in messages:
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Has `wrapper` called for a function of another package, with that as its first argument. Only the first call counts."""
    original = getattr(owner, name, None)
    if original is None:
        place = getattr(owner, "__name__", owner)
        raise RuntimeError(f"ptx_opt does not support this version: `{place}` has no `{name}`")
    if getattr(original, "ptx_opt_wrapper", None) is not wrapper:

        @functools.wraps(original)
        def wrapped(*arguments: Any, **keywords: Any) -> Any:
            return wrapper(original, *arguments, **keywords)

        vars(wrapped)["ptx_opt_wrapper"] = wrapper
        setattr(owner, name, wrapped)
