#!/usr/bin/env python3
"""Counts the Hexagon instructions of gathers and scatters, as LLVM scalarizes them and as HVX."""

import argparse
import re
import sys
from pathlib import Path

from score.tools import ToolError, build_optimizer, run

ROOT = Path(__file__).resolve().parent.parent
LLC = ["-mtriple=hexagon-unknown-linux-musl", "-mcpu=hexagonv66", "-mattr=+hvxv66,+hvx-length128b"]
SHAPES = [(32, 32), (64, 16), (32, 16), (128, 8)]
KINDS = ["gather", "scatter, lanes differ", "scatter, lanes may clash"]


def module(kind: str, lanes: int, bits: int, region: int) -> str:
    """A function that loads its indices, its mask and its values, and stores what it gathers."""
    count, index_bits = region * 8 // bits, 16 if region <= 1 << 16 and bits < 32 else 32
    indices, vector, pointers = (f"<{lanes} x {it}>" for it in (f"i{index_bits}", f"i{bits}", "ptr"))
    differ = kind == KINDS[1]
    steps = ", ".join(f"i{index_bits} {lane * differ}" for lane in range(lanes))
    suffix, place = f"v{lanes}i{bits}.v{lanes}p0", f"{pointers} align {bits // 8} %at, <{lanes} x i1> %mask"
    gather = f"""%new = call {vector} @llvm.masked.gather.{suffix}({place}, {vector} %old)
        store {vector} %new, ptr %values, align 128"""
    scatter = f"call void @llvm.masked.scatter.{suffix}({vector} %old, {place})"
    extended = f"zext {indices} %index to" if index_bits < 32 else f"bitcast {indices} %index to"
    return f"""
        define void @f(ptr %values, ptr align 128 dereferenceable({region}) %table, ptr %indices, ptr %flags) {{
          %any = load {indices}, ptr %indices, align 128
          %old = load {vector}, ptr %values, align 128
          %set = load {vector}, ptr %flags, align 128
          %mask = icmp ne {vector} %set, zeroinitializer
          %row = and {indices} %any, splat (i{index_bits} {count - (lanes if differ else 1)})
          %index = or {indices} %row, <{steps}>
          %word = {extended} <{lanes} x i32>
          %at = getelementptr i{bits}, ptr %table, <{lanes} x i32> %word
          {gather if kind == KINDS[0] else scatter}
          ret void
        }}"""


def instructions(ir: bytes) -> int:
    """Each of a packet counts, and a constant extender does not."""
    assembly = run(Path("llc-22"), *LLC, stdin=ir).stdout.decode()
    return len(re.findall(r"^\s+[a-z]", assembly, re.MULTILINE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ptx-opt", type=Path, metavar="PATH", help="the compiler (default: build it)")
    optimizer = parser.parse_args().ptx_opt or build_optimizer(ROOT)
    print(f"{'LLVM -> HVX':24}" + "".join(f"{kind:>28}" for kind in KINDS))
    for lanes, bits in SHAPES:
        for region in [1 << 18] if bits == 32 else [1 << 15, 1 << 18]:
            cells = []
            for kind in KINDS:
                ir = module(kind, lanes, bits, region).encode()
                ours = run(optimizer, "compile", "--emit=hvx", "--vtcm=param1", stdin=ir).stdout
                cells.append(f"{instructions(ir)} -> {instructions(ours)}")
            print(f"{f'{lanes} x i{bits}, {region >> 10} KiB':24}" + "".join(f"{it:>28}" for it in cells))


if __name__ == "__main__":
    try:
        main()
    except (ToolError, OSError) as error:
        sys.exit(str(error))
