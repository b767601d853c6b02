"""Ratios of after to before, and their means."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from .sass import Kernel


@dataclass(frozen=True)
class KernelScore:
    file: str
    name: str
    before: Kernel
    after: Kernel

    @property
    def ratio(self) -> float:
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
    def ratio(self) -> float:
        return geometric_mean(kernel.ratio for kernel in self.kernels)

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
    def ratio(self) -> float:
        return geometric_mean(file.ratio for file in self.counted_files)

    @property
    def register_ratio(self) -> float:
        return geometric_mean(file.register_ratio for file in self.counted_files)

    @property
    def has_failures(self) -> bool:
        return any(file.is_failure for file in self.unscored)


def better_same_worse(kernels: Sequence[KernelScore]) -> tuple[int, int, int]:
    better = sum(kernel.ratio < 1 for kernel in kernels)
    worse = sum(kernel.ratio > 1 for kernel in kernels)
    return better, len(kernels) - better - worse, worse


def worst_first(kernels: Sequence[KernelScore]) -> list[KernelScore]:
    """Among equal ratios the largest kernel comes first, since it has the most to gain."""
    return sorted(kernels, key=lambda kernel: (-kernel.ratio, -kernel.before.instructions))
