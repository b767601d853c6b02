"""Ratios of after to before, and their means."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from statistics import geometric_mean, median
from typing import Any

from .sass import Kernel


def mean(ratios: Iterable[float | None]) -> float | None:
    """The geometric mean of the ratios that are known."""
    known = [ratio for ratio in ratios if ratio is not None]
    return geometric_mean(known) if known else None


@dataclass(frozen=True)
class Execution:
    """What the interpreter found. Each pair is before and after; `executed` has one for each launch."""

    executed: Sequence[Sequence[int]] = ()
    not_run: str | None = None
    difference: str | None = None
    loops: Sequence[int] = ()
    local_bytes: Sequence[int] = ()
    stores_unwritten_register: bool = False

    @staticmethod
    def from_json(result: Mapping[str, Any]) -> "Execution":
        return Execution(
            **{field.name: result[field.name] for field in fields(Execution) if field.name in result}
        )

    @property
    def ratio(self) -> float | None:
        if not self.executed:
            return None
        # Whole numbers are multiplied, so that launches which cancel out give exactly 1.
        before, after = map(math.prod, zip(*self.executed, strict=True))
        return float((after / before) ** (1 / len(self.executed)))


@dataclass(frozen=True)
class KernelScore:
    file: str
    name: str
    before: Kernel
    after: Kernel
    execution: Execution = Execution()
    loses_occupancy: bool = False

    @property
    def executed_ratio(self) -> float | None:
        return self.execution.ratio

    @property
    def static_ratio(self) -> float:
        return self.after.instructions / self.before.instructions

    @property
    def register_ratio(self) -> float:
        return self.after.registers / self.before.registers

    @property
    def floats_changed(self) -> bool:
        return self.after.float_operations != self.before.float_operations


@dataclass(frozen=True)
class FileScore:
    name: str
    kernels: Sequence[KernelScore]
    is_debug: bool = False
    was_retargeted: bool = False

    @property
    def executed_ratio(self) -> float | None:
        return mean(kernel.executed_ratio for kernel in self.kernels)

    @property
    def static_ratio(self) -> float:
        return geometric_mean(kernel.static_ratio for kernel in self.kernels)

    @property
    def register_ratio(self) -> float:
        return geometric_mean(kernel.register_ratio for kernel in self.kernels)


@dataclass(frozen=True)
class Unscored:
    name: str
    reason: str
    is_failure: bool


@dataclass(frozen=True)
class Board:
    """The results for one architecture and one way to run the optimizer."""

    arch: str
    measured: bool
    results: Sequence[FileScore | Unscored]
    set_of: Mapping[str, str]

    def by_set(self) -> dict[str, "Board"]:
        """A board for each set that has a file that counts, and for all of them if there are several."""
        boards = {
            name: replace(self, results=[it for it in self.results if self.set_of[it.name] == name])
            for name in sorted({self.set_of[file.name] for file in self.counted_files})
        }
        return {**boards, "all": self} if len(boards) > 1 else boards

    @property
    def files(self) -> list[FileScore]:
        return [result for result in self.results if isinstance(result, FileScore)]

    @property
    def unscored(self) -> list[Unscored]:
        return [result for result in self.results if isinstance(result, Unscored)]

    @property
    def counted_files(self) -> list[FileScore]:
        """Debug code passes through unchanged, so it says nothing about the optimizer."""
        return [file for file in self.files if not file.is_debug]

    @property
    def kernels(self) -> list[KernelScore]:
        return [kernel for file in self.counted_files for kernel in file.kernels]

    @property
    def executed_ratios(self) -> dict[str, float]:
        """Those of the counted files in which a kernel ran."""
        return {file.name: ratio for file in self.counted_files if (ratio := file.executed_ratio)}

    @property
    def executed_ratio(self) -> float | None:
        return mean(self.executed_ratios.values())

    @property
    def median_executed_ratio(self) -> float | None:
        return median(self.executed_ratios.values()) if self.executed_ratios else None

    @property
    def static_ratio(self) -> float:
        return geometric_mean(file.static_ratio for file in self.counted_files)

    @property
    def register_ratio(self) -> float:
        return geometric_mean(file.register_ratio for file in self.counted_files)

    @property
    def differing_kernels(self) -> list[KernelScore]:
        return [kernel for file in self.files for kernel in file.kernels if kernel.execution.difference]

    @property
    def has_failures(self) -> bool:
        return any(file.is_failure for file in self.unscored)


def executed_ratios(kernels: Sequence[KernelScore]) -> list[float]:
    return [ratio for kernel in kernels if (ratio := kernel.executed_ratio)]


def better_same_worse(kernels: Sequence[KernelScore]) -> tuple[int, int, int]:
    ratios = executed_ratios(kernels)
    return sum(ratio < 1 for ratio in ratios), ratios.count(1), sum(ratio > 1 for ratio in ratios)


def worst_first(kernels: Sequence[KernelScore]) -> list[KernelScore]:
    """The kernels that ran. Among equal ratios the largest comes first, since it has the most to gain."""
    ran = [kernel for kernel in kernels if kernel.executed_ratio]
    return sorted(ran, key=lambda kernel: (kernel.executed_ratio, kernel.before.instructions), reverse=True)
