"""Compiles a kernel ahead of time: triton_kernel.py CAPABILITY OUT STATEMENT..., after those statements."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def rows(source, out, width):
    index = (tl.program_id(1) * 128 + tl.arange(0, 128)).to(tl.int64)
    tl.store(out + index, tl.load(source + index // width) + index % width)


@triton.jit
def renamed(source, out, größe_宽):
    tl.store(out, tl.load(source).to(tl.int64) // größe_宽)


function, signature, constants = rows, {"source": "*u8", "out": "*i64", "width": "i64"}, {}
for statement in sys.argv[3:]:
    exec(statement)  # noqa: S102
kernel = triton.compiler.ASTSource(function, signature, constants)
compiled = triton.compile(kernel, target=GPUTarget("cuda", int(sys.argv[1]), 32))
Path(sys.argv[2]).write_bytes(compiled.asm["cubin"])
Path(sys.argv[2]).with_suffix(".ptx").write_text(compiled.asm["ptx"])
