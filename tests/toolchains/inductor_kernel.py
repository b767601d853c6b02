"""Has Inductor's workers compile a kernel for an H100 that is not there: inductor_kernel.py OUT STATEMENT...

It is compiled again after each statement, into OUT0, OUT1 and so on. Prints the key of a graph each time.
"""

import os
import re
import sys
from pathlib import Path

import ptx_opt  # noqa: F401

out, *statements = sys.argv[1:]
# Before anything of torch is imported.
exec(statements[0])  # noqa: S102

import inductor
import torch

inductor.describe_gpu()

from torch._inductor import async_compile, codecache, config
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

config.use_static_cuda_launcher = False
with FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True):
    [source] = inductor.triton_kernels(*inductor.pointwise()["pad"])
source = re.sub(r"Placeholder\.(KERNEL|DESCRIPTIVE)_NAME", "pad", source)

compiler = async_compile.AsyncCompile()
compiler.wait_pool_ready()
assert compiler.use_process_pool()
for index, statement in enumerate(statements):
    exec(statement)  # noqa: S102
    async_compile.CompiledTritonKernels.cache_clear()
    codecache.PyCodeCache.cache_clear()
    # The worker's own answer, since the parent would go on to load it.
    kernel, _ = compiler.triton("pad", source + f"\n# {os.getpid()} {index}\n").future.result()
    Path(f"{out}{index}").write_bytes(kernel.compile_results[0].kernel.asm["cubin"])
    print(codecache.compiled_fx_graph_hash(torch.fx.symbolic_trace(lambda x: x), [], {}, [])[0])
