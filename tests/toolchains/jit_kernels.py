"""Compiles a kernel for sm_90 as a launch would, without a GPU: jit_kernels.py FRAMEWORK OUT STATEMENT...

Prints whether the framework found it in its cache.
"""

import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import ptx_opt  # noqa: F401

options = {}


def with_numba(out):
    from numba import cuda
    from numba.cuda import dispatcher
    from numba.cuda.cudadrv import devices, runtime

    device = SimpleNamespace(compute_capability=(9, 0))
    dispatcher.get_current_device = lambda: device
    devices.get_context = lambda: SimpleNamespace(device=device)
    runtime.runtime.get_version = lambda: (13, 5)
    # Binding would go on to load the cubin.
    dispatcher._Kernel.bind = lambda kernel: kernel.library.get_cubin()

    def rows(source, target, width):
        index = cuda.blockIdx.y * cuda.blockDim.x + cuda.threadIdx.x
        target[index] = source[index // width] + index % width

    kernel = cuda.jit("void(uint8[::1], int64[::1], int64)", cache="link" not in options, **options)(rows)
    [compiled] = kernel.overloads.values()
    out.write_bytes(compiled.library.get_cubin().code)
    return bool(kernel.stats.cache_hits)


def with_warp(out):
    import warp

    warp.config.log_level, warp.config.enable_backward = warp.LOG_ERROR, False

    @warp.kernel(module="unique")
    def rows(source: warp.array2d(dtype=warp.uint8), target: warp.array2d(dtype=int), width: int):
        row, column = warp.tid()
        target[row, column] = int(source[row, column // width]) + column % width

    warp.init()
    build = warp._src.context.runtime.core.wp_cuda_compile_program
    with mock.patch.object(warp._src.context.runtime.core, "wp_cuda_compile_program", wraps=build) as spy:
        [path] = warp.compile_aot_module(rows.module, arch=90, use_ptx=out.suffix == ".ptx", **options)
    out.write_bytes(
        Path(path).read_bytes().rstrip(b"\0") if out.suffix == ".ptx" else Path(path).read_bytes()
    )
    return not spy.called


def with_cupy(out):
    from cupy.cuda import compiler

    # It would ask for the device, only to remember the answer for that.
    compiler._get_arch_for_options_for_nvrtc = lambda arch: (f"-arch=sm_{arch}", "cubin")
    source = Path(__file__).with_name("rows.cu").read_text().replace("#include <cstdint>", "")
    source = f"typedef unsigned char uint8_t; typedef long long int64_t;\n{source}"
    # CuPy drops the last byte of a cubin, and counts on the NUL that follows any `bytes`.
    module = mock.Mock(load=lambda cubin: out.write_bytes(cubin + b"\0"))
    compile_anew = mock.Mock(wraps=compiler._compile_using_nvrtc_no_warning)
    with mock.patch.multiple(
        compiler, function=mock.Mock(Module=lambda: module), _compile_using_nvrtc_no_warning=compile_anew
    ):
        compiler._compile_module_with_cache(source, tuple(options), arch="90")
    return not compile_anew.called


for statement in sys.argv[3:]:
    exec(statement)  # noqa: S102
print("hit" if globals()[f"with_{sys.argv[1]}"](Path(sys.argv[2]).absolute()) else "miss")
