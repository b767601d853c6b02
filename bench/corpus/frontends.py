"""Drives the compilers that are hosted in Python, without a GPU: frontends.py COMPILER INPUTS_AS_JSON OUT.

Runs in the toolchain's virtual environment, with a scratch folder as its working directory.
"""

# mypy: disable-error-code="import-not-found"

import ast
import importlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace

TRITON_IMPORTS = [
    "import math, sys, triton, triton.language as tl, triton.language.core as core",
    "from triton.language.extra import libdevice",
    "from triton.language.extra.libdevice import rsqrt, tanh",
    "from triton.language.standard import _log2, zeros_like",
    "tle = ext = sys.modules[__name__]",
]
NUMBA_IMPORTS = [
    "import math, numpy as np",
    "from numba import cuda, float32, int32",
    "from numba.cuda.random import *",
]


def load(statements: list[str]) -> ModuleType:
    """Goes through a file, because the compilers read a kernel's source."""
    Path("kernels.py").write_text("\n".join(statements) + "\n")
    sys.path.append(str(Path.cwd()))
    return importlib.import_module("kernels")


def decorated(function: ast.FunctionDef, *decorators: str) -> str:
    function.decorator_list = [ast.parse(decorator, mode="eval").body for decorator in decorators]
    return ast.unparse(function)


def triton_definitions(file: str) -> list[str]:
    """The kernels and constants of `file`. Importing it whole would need torch."""
    definitions = []
    for node in ast.walk(ast.parse(Path(file).read_text())):
        if isinstance(node, ast.FunctionDef):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if "jit" in decorators:
                definitions.append(decorated(node, "triton.jit"))
            elif "constexpr" in node.name + decorators:
                definitions.append(decorated(node, "triton.constexpr_function"))
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.col_offset == 0:
            definitions.append(f"try: {ast.unparse(node)}\nexcept Exception: pass")
    return definitions


def compile_triton(file: str, kernel: str, parameters: dict[str, str | int | None], ir: str) -> str:
    """A string in `parameters` is a type ("*fp16"; "i32:16" is divisible by 16), and the rest are constexprs.

    So is a name such as "tl.bfloat16". `num_warps` and `num_stages` go to the compiler, as in a launch.
    Unlisted parameters are i32, or keep their constexpr default. The LLVM IR goes to the file `ir`.
    """
    import triton
    from triton.backends.compiler import GPUTarget

    function = getattr(load(TRITON_IMPORTS + triton_definitions(file)), kernel)
    signature, constants, attributes = {}, {}, {}
    for index, parameter in enumerate(function.params):
        value = parameters.get(parameter.name, parameter.default if parameter.is_constexpr else "i32")
        if isinstance(value, str) and value.startswith("tl."):
            value = getattr(triton.language, value.removeprefix("tl."))
        if isinstance(value, str):
            signature[parameter.name] = value.split(":")[0]
            if value.startswith("*") or value.endswith(":16"):
                attributes[(index,)] = [["tt.divisibility", 16]]
        else:
            signature[parameter.name], constants[parameter.name] = "constexpr", value
    source = triton.compiler.ASTSource(function, signature, constants, attributes)
    options = {name: parameters[name] for name in ("num_warps", "num_stages") if name in parameters}
    stages = triton.compile(source, target=GPUTarget("cuda", 90, 32), options=options).asm
    Path(ir).write_text(stages["llir"])
    return str(stages["ptx"])


def compile_warp(module: str) -> str:
    import warp

    warp.config.enable_backward = False
    warp.init()
    example = importlib.import_module(module)
    paths = warp.compile_aot_module(example, arch=90, use_ptx=True, module_dir=Path.cwd() / module)
    # NVRTC ends its output with a NUL.
    return Path(paths[0]).read_text().rstrip("\0")


def compile_numba(file: str, kernel: str, signature: str, prelude: str) -> str:
    """Compiles the function `kernel`, wherever it is nested in `file`."""
    from numba import cuda
    from numba.cuda import dispatcher

    # Compiling a called function asks for the device.
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
    nodes = ast.walk(ast.parse(Path(file).read_text()))
    definition = next(node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == kernel)
    function = getattr(load([*NUMBA_IMPORTS, prelude, decorated(definition)]), kernel)
    return str(cuda.compile_ptx(function, signature, cc=(9, 0))[0])


def compile_tinygrad(program: str) -> str:
    """Every kernel of a tensor expression, in one module."""
    os.environ.update(DEV="NULL", CACHELEVEL="0")
    from tinygrad import Tensor, dtypes
    from tinygrad.codegen import to_program
    from tinygrad.helpers import Target
    from tinygrad.renderer.ptx import PTXRenderer
    from tinygrad.uop.ops import KernelInfo, Ops

    expressions: dict[str, Callable[[], Tensor]] = {
        "keccak": lambda: Tensor.empty(256, 64, dtype=dtypes.uint8).keccak(),
        "randn_conv": lambda: (
            Tensor.randn(8, 16, 56, 56).conv2d(Tensor.empty(32, 16, 3, 3), padding=1).relu().max_pool2d()
        ),
    }
    renderer = PTXRenderer(Target("CUDA", "PTX", "sm_90"))
    kernels: dict[str, str] = {}
    for call in expressions[program]().schedule_linear().src:
        sink = call.src[0]
        if sink.op is Ops.SINK and isinstance(sink.arg, KernelInfo):
            header, entry, body = to_program(sink, renderer).src[-1].arg.decode().partition(".visible .entry")
            kernels.setdefault(body.split("(")[0].strip(), entry + body)
    return str(header) + "\n".join(kernels.values()) + "\n"


COMPILERS: dict[str, Callable[..., str]] = {
    "triton": compile_triton,
    "warp": compile_warp,
    "numba": compile_numba,
    "tinygrad": compile_tinygrad,
}

if __name__ == "__main__":
    compiler, inputs, out = sys.argv[1:]
    Path(out).write_text(COMPILERS[compiler](**json.loads(inputs)))
