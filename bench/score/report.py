"""The scoreboard as text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from .scores import Board, FileScore, KernelScore, better_same_worse, executed_ratios, worst_first

HEADINGS = ["file", "executed", "run", "better/same/worse", "static", "instructions", "registers"]
HEADINGS += ["spill bytes", "occupancy lost", "floats"]


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()


def number(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.4f}"


def change(kernels: Sequence[KernelScore], count: str) -> str:
    before = sum(getattr(kernel.before, count) for kernel in kernels)
    after = sum(getattr(kernel.after, count) for kernel in kernels)
    return f"{before} -> {after}"


def row(name: str, scored: FileScore | Board) -> list[str]:
    kernels = scored.kernels
    return [
        name,
        number(scored.executed_ratio),
        f"{len(executed_ratios(kernels))}/{len(kernels)}",
        "/".join(map(str, better_same_worse(kernels))),
        number(scored.static_ratio),
        *(change(kernels, count) for count in ("instructions", "registers", "spill_bytes")),
        str(sum(kernel.loses_occupancy for kernel in kernels) or ""),
        str(sum(kernel.floats_changed for kernel in kernels) or ""),
    ]


def describe(kernel: KernelScore) -> str:
    launches = ", ".join(f"{before} -> {after}" for before, after in kernel.execution.executed)
    return f"{number(kernel.executed_ratio)} ({launches or 'not run'}) {kernel.file} {kernel.name}"


def notes(board: Board) -> Iterator[str]:
    for file in board.files:
        if file.was_retargeted:
            yield f"Retargeted {file.name}: the suffix of its .target was removed, before and after"
        if file.is_debug:
            yield f"Not in the overall figures: {file.name}, which is debug code"
    for unscored in board.unscored:
        yield f"{'FAILED' if unscored.is_failure else 'Left out'} {unscored.name}: {unscored.reason}"
    for kernel in board.kernels:
        if kernel.execution.stores_unwritten_register:
            yield f"The same only once its registers start at zero: {kernel.file} {kernel.name}"
    for kernel in board.differing_kernels:
        yield f"DIFFERS {kernel.file} {kernel.name}: {kernel.execution.difference}"


def figures(board: Board) -> dict[str, object]:
    kernels, ratios = board.kernels, executed_ratios(board.kernels)
    return {
        "Executed instructions, after/before": number(board.executed_ratio),
        "  in the median file": number(board.median_executed_ratio),
        "Static instructions, after/before": number(board.static_ratio),
        "Files counted": f"{len(board.counted_files)} of {len(board.results)}",
        "  in which a kernel ran": len(board.executed_ratios),
        "Kernels run / not run": f"{len(ratios)} / {len(kernels) - len(ratios)}",
        "Kernels better / same / worse": " / ".join(map(str, better_same_worse(kernels))),
        "  more than 1% worse": sum(ratio > 1.01 for ratio in ratios),
        "  more than 5% worse": sum(ratio > 1.05 for ratio in ratios),
        "  the worst": number(max(ratios, default=None)),
        "Kernels that lose occupancy": sum(kernel.loses_occupancy for kernel in kernels),
        "Registers, after/before": number(board.register_ratio),
        "Spill bytes": change(kernels, "spill_bytes"),
        "Kernels whose float counts changed": sum(kernel.floats_changed for kernel in kernels),
        "Kernels that store other bytes": len(board.differing_kernels),
    }


def summary(board: Board) -> Iterator[str]:
    columns = {name: figures(part) for name, part in board.by_set().items()}
    rows = [[label, *(str(column[label]) for column in columns.values())] for label in figures(board)]
    return table([["", *columns], *rows])


def extremes(board: Board) -> Iterator[str]:
    if kernels := worst_first(board.kernels):
        yield f"Best kernel:  {describe(kernels[-1])}"
        yield f"Worst kernel: {describe(kernels[0])}"


def reasons_not_run(board: Board) -> Iterator[str]:
    reasons = Counter(kernel.execution.not_run for kernel in board.kernels if kernel.execution.not_run)
    if reasons:
        yield "Not run:"
        yield from (f"{count:6} {reason}" for reason, count in reasons.most_common())


def kernel_lists(board: Board, length: int) -> Iterator[str]:
    ran, (_, _, worse) = worst_first(board.kernels), better_same_worse(board.kernels)
    lists = {
        "Worst": [describe(kernel) for kernel in ran[:worse]],
        "Least improved": [describe(kernel) for kernel in ran[worse:]],
        "Occupancy lost": [
            f"{change([kernel], 'registers')} registers, {describe(kernel)}"
            for kernel in board.kernels
            if kernel.loses_occupancy
        ],
        "Float counts changed": [describe(kernel) for kernel in board.kernels if kernel.floats_changed],
    }
    for title, lines in lists.items():
        if lines:
            yield f"{title}:"
            yield from (f"  {line}" for line in lines[:length])


def render(board: Board, listed_kernels: int | None) -> str:
    rows = [HEADINGS, *(row(file.name, file) for file in board.files)]
    overall = []
    if board.counted_files:
        rows.append(row("overall", board))
        overall = [summary(board), extremes(board), reasons_not_run(board)]
        if listed_kernels:
            overall.append(kernel_lists(board, listed_kernels))
    title = f"== {board.arch}, ptx-opt{' --measure' if board.measured else ''} =="
    paragraphs = ["\n".join(lines) for lines in ([title], table(rows), notes(board), *overall)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
