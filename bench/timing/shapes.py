"""Modules of any size, each of a shape that tends to make compilers take quadratic time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"


class Shape(NamedTuple):
    name: str
    largest: int
    lines: Callable[[int], Iterable[str]]
    flags: tuple[str, ...] = ()

    def write(self, size: int, path: Path) -> None:
        with path.open("w") as file:
            file.write(HEADER)
            file.writelines(f"{line}\n" for line in self.lines(size))


def kernel(name: str, registers: int, body: Iterable[str]) -> Iterator[str]:
    """The body starts from `%r0`, `n` and the pointer `p`, and leaves its result in `x`."""
    yield f".visible .entry {name}(.param .u64 .ptr .global .align 16 buffer, .param .u32 count)\n{{"
    yield f".reg .pred q;\n.reg .b32 x, n, %r<{registers + 1}>;\n.reg .b64 p;"
    yield "ld.param.u64 p, [buffer];\nld.param.u32 n, [count];\nld.global.u8 %r0, [p];\nmov.b32 x, %r0;"
    yield from body
    yield "st.global.u32 [p], x;\nret;\n}"


def chain(length: int) -> Iterator[str]:
    steps = ["add.s32 {}, {}, n;", "and.b32 {}, {}, 255;", "shr.u32 {}, {}, 3;", "and.b32 {}, {}, 4095;"]
    body = (steps[i % 4].format(f"%r{i + 1}", f"%r{i}") for i in range(length))
    return kernel("chain", length, [*body, f"mov.b32 x, %r{length};"])


def diamonds(count: int) -> Iterator[str]:
    body = (
        f"setp.lt.u32 q, x, n;\n@q bra ELSE{i};\nadd.s32 %r{i + 1}, x, {i};\nand.b32 x, %r{i + 1}, 255;\n"
        f"bra END{i};\nELSE{i}:\nxor.b32 x, x, 85;\nEND{i}:\nand.b32 x, x, 255;"
        for i in range(count)
    )
    return kernel("diamonds", count, body)


def loop_head(number: int) -> str:
    return f"mov.b32 %r{number}, 0;\nLOOP{number}:\nand.b32 %r0, %r{number}, 255;\nadd.s32 x, x, %r0;"


def loop_tail(number: int) -> str:
    return f"add.s32 %r{number}, %r{number}, 1;\nsetp.lt.u32 q, %r{number}, 100;\n@q bra LOOP{number};"


def loops(count: int) -> Iterator[str]:
    return kernel("loops", count, (f"{loop_head(i)}\n{loop_tail(i)}" for i in range(1, count + 1)))


def nest(depth: int) -> Iterator[str]:
    levels = range(1, depth + 1)
    return kernel("nest", depth, [*map(loop_head, levels), *map(loop_tail, reversed(levels))])


def delay_line(step: str, length: int) -> Iterator[str]:
    """A moving sum, whose loop has a phi for each value that `step` hands on to the next register."""
    taps = range(length, 0, -1)
    body = [
        *(f"mov.b32 %r{i}, 128;" for i in taps),
        "LOOP:",
        *(step.format(f"%r{i}", f"%r{i - 1}") for i in taps),
        *(f"and.b32 %r0, %r{i}, 255;\nadd.s32 x, x, %r0;" for i in taps),
        "ld.global.u8 %r0, [p];\nadd.s64 p, p, 4;\nsetp.lt.u32 q, x, n;\n@q bra LOOP;",
    ]
    return kernel("delay_line", length, body)


def calls(depth: int) -> Iterator[str]:
    for i in range(depth):
        call = f"call (y), link{i - 1}, (y);" if i else ""
        yield f".func (.reg .b32 y) link{i}(.reg .b32 x)\n{{\nadd.s32 y, x, {i};\n{call}\nret;\n}}"


def accesses(count: int) -> Iterator[str]:
    body = (
        f"ld.global.u32 %r{i + 1}, [p+{4 * i}];\nst.global.u32 [p+{4 * (count + i)}], %r{i + 1};"
        for i in range(count // 2)
    )
    return kernel("accesses", count, body)


def jump_table(size: int) -> Iterator[str]:
    table = f"TABLE: .branchtargets {', '.join(f'CASE{i}' for i in range(size))};\nbrx.idx n, TABLE;"
    cases = (
        f"CASE{i}:\nand.b32 %r{i + 1}, %r0, 255;\nadd.s32 x, %r{i + 1}, {i};\nbra END;" for i in range(size)
    )
    return kernel("jump_table", size, [table, *cases, "END:"])


def kernels(count: int) -> Iterator[str]:
    for i in range(count):
        yield from kernel(f"kernel{i}", 1, [loop_head(1), f"xor.b32 x, x, {i};", loop_tail(1)])


def initializer(size: int) -> Iterator[str]:
    row = "101, " * 20
    yield ".global .b8 table[] = {"
    yield from (row for _ in range(size // len(row)))
    yield "0};"
    yield from chain(4)


SHAPES = [
    Shape("instructions in a chain", 1_000_000, chain),
    Shape("diamonds", 100_000, diamonds),
    Shape("loops in a row", 100_000, loops),
    Shape("nested loops", 100_000, nest),
    Shape("phis in a delay line", 100_000, partial(delay_line, "mov.b32 {}, {};")),
    Shape("phis, each after an AND", 100_000, partial(delay_line, "and.b32 {}, {}, 2047;")),
    Shape("accesses in a block", 100_000, accesses),
    Shape("targets of a brx.idx", 100_000, jump_table),
    Shape("kernels", 10_000, kernels),
    Shape("nested calls, verified", 1_000, calls, ("--verify",)),
    Shape("bytes of an initializer", 100_000_000, initializer),
]
