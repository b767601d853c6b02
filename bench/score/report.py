"""The scoreboard as text."""

from collections.abc import Iterator, Sequence

from .scores import Board, KernelScore, better_same_worse, worst_first

HEADINGS = ["file", "ratio", "instructions", "registers", "spill bytes", "better/same/worse", "floats"]


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()


def change(kernels: Sequence[KernelScore], count: str) -> str:
    before = sum(getattr(kernel.before, count) for kernel in kernels)
    after = sum(getattr(kernel.after, count) for kernel in kernels)
    return f"{before} -> {after}"


def row(name: str, ratio: float, kernels: Sequence[KernelScore]) -> list[str]:
    return [
        name,
        f"{ratio:.4f}",
        *(change(kernels, count) for count in ("instructions", "registers", "spill_bytes")),
        "/".join(map(str, better_same_worse(kernels))),
        str(sum(kernel.floats_changed for kernel in kernels) or ""),
    ]


def describe(kernel: KernelScore) -> str:
    return f"{kernel.ratio:.4f} ({change([kernel], 'instructions')}) {kernel.file} {kernel.name}"


def notes(board: Board) -> Iterator[str]:
    for file in board.files:
        if file.was_retargeted:
            yield f"Retargeted {file.name}: the suffix of its .target was removed, before and after"
        if file.is_debug:
            yield f"Not in the overall figures: {file.name}, which is debug code"
    for unscored in board.unscored:
        yield f"{'FAILED' if unscored.is_failure else 'Left out'} {unscored.name}: {unscored.reason}"


def summary(board: Board) -> Iterator[str]:
    kernels = worst_first(board.kernels)
    clearly_worse = sum(kernel.ratio > 1.01 for kernel in kernels)
    figures = {
        "Files counted": f"{len(board.counted_files)} of {len(board.results)}",
        "Instructions, after/before": f"{board.ratio:.4f}",
        "Registers, after/before": f"{board.register_ratio:.4f}",
        "Spill bytes": change(kernels, "spill_bytes"),
        "Kernels better / same / worse": " / ".join(map(str, better_same_worse(kernels))),
        "Kernels more than 1% worse": f"{clearly_worse} ({clearly_worse / len(kernels):.1%})",
        "Kernels whose float counts changed": str(sum(kernel.floats_changed for kernel in kernels)),
        "Best kernel": describe(kernels[-1]),
        "Worst kernel": describe(kernels[0]),
    }
    for label, figure in figures.items():
        yield f"{label:36}{figure}"


def kernel_lists(board: Board, length: int) -> Iterator[str]:
    kernels = worst_first(board.kernels)
    lists = {
        "Worst": [kernel for kernel in kernels if kernel.ratio > 1],
        "Least improved": [kernel for kernel in kernels if kernel.ratio <= 1],
        "Float counts changed": [kernel for kernel in kernels if kernel.floats_changed],
    }
    for title, listed in lists.items():
        if listed:
            yield f"{title}:"
            yield from (f"  {describe(kernel)}" for kernel in listed[:length])


def render(board: Board, listed_kernels: int | None) -> str:
    rows = [HEADINGS, *(row(file.name, file.ratio, file.kernels) for file in board.files)]
    overall = []
    if board.counted_files:
        rows.append(row("overall", board.ratio, board.kernels))
        overall = [summary(board), *([kernel_lists(board, listed_kernels)] if listed_kernels else [])]
    title = f"== {board.arch}, ptx-opt{' --measure' if board.measured else ''} =="
    paragraphs = ["\n".join(lines) for lines in ([title], table(rows), notes(board), *overall)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
