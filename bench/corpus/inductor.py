"""Runs PyTorch's Inductor on fake tensors, as for an H100: inductor.py PROGRAMS OUT.

Runs in the toolchain's virtual environment, with a scratch folder as its working directory.
"""

# mypy: disable-error-code="import-not-found"

import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import torch
import triton
from torch import Tensor
from torch.nn import functional
from triton.backends.compiler import GPUTarget

H100 = SimpleNamespace(
    name="NVIDIA H100",
    major=9,
    minor=0,
    multi_processor_count=132,
    regs_per_multiprocessor=65536,
    max_threads_per_multi_processor=2048,
    max_threads_per_block=1024,
    warp_size=32,
    total_memory=80 << 30,
    L2_cache_size=50 << 20,
)
EXTERN = re.compile(r"^\.extern [^;]*;\n", re.MULTILINE)
GLOBAL_NAME = re.compile(r"^\.global [^\[\n]* ([\w$]+)\[", re.MULTILINE)

Program = tuple[Callable[..., Tensor], list[Tensor]]


def describe_gpu() -> None:
    """Inductor copies these functions as it is imported, so its imports come afterwards."""
    torch.cuda.get_device_properties = lambda device=None: H100
    torch.cuda.current_device = lambda: 0
    torch.cuda.device = lambda device: nullcontext()
    triton.runtime.driver.set_active(Mock(get_current_target=lambda: GPUTarget("cuda", 90, 32)))
    from torch._dynamo.device_interface import caching_worker_device_properties
    from torch._inductor.runtime import triton_helpers
    from torch.utils import _triton

    caching_worker_device_properties["cuda"] = [H100]
    triton_helpers.set_driver_to_gpu = lambda: None
    _triton.has_triton = lambda **_: True


def tensor(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.empty(shape, dtype=dtype, device="cuda")


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    low, high = x.transpose(1, 2).chunk(2, -1)
    return (x.transpose(1, 2) * cos + torch.cat([-high, low], -1) * sin).contiguous()


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return x * (x.float().pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt().to(x.dtype) * weight


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, weight.shape, weight, bias)


def pointwise() -> dict[str, Program]:
    image = tensor(32, 96, 56, 56)
    return {
        "bias_gelu": (lambda x, bias: functional.gelu(x + bias), [tensor(8, 197, 3072), tensor(3072)]),
        "swiglu": (swiglu, [tensor(2048, 2 * 11008)]),
        "rope": (rotate, [tensor(4, 1000, 28, 128), tensor(1000, 128), tensor(1000, 128)]),
        "scale_relu": (lambda x, scale: (x * scale).relu(), [image, tensor(96, 1, 1)]),
        "channels_last": (lambda x: x.permute(0, 2, 3, 1).contiguous(), [image]),
        "max_pool": (lambda x: functional.max_pool2d(x, 3, 2, 1), [image]),
        "pad": (lambda x: functional.pad(x, (3, 3, 3, 3)), [image]),
        "embedding": (functional.embedding, [tensor(8, 1000, dtype=torch.int64), tensor(50257, 768)]),
    }


def reduction() -> dict[str, Program]:
    return {
        "layer_norm": (layer_norm, [tensor(1576, 768), tensor(768), tensor(768)]),
        "rms_norm": (rms_norm, [tensor(2048, 4096), tensor(4096)]),
        "softmax": (lambda x, mask: (x + mask).softmax(-1), [tensor(8, 12, 197, 197), tensor(8, 1, 1, 197)]),
        "log_softmax": (lambda x: x.log_softmax(-1), [tensor(2048, 50257)]),
        "variance": (lambda x: x.var((0, 2, 3)), [tensor(32, 96, 56, 56)]),
        "column_sum": (lambda x: x.sum(0), [tensor(1576, 3072)]),
        "argmax": (lambda x: x.argmax(-1), [tensor(64, 32000)]),
    }


def triton_kernels(function: Callable[..., Tensor], inputs: list[Tensor]) -> list[str]:
    """The Triton source of each kernel that Inductor makes of `function`."""
    from torch._inductor.debug import DebugContext
    from torch._inductor.decomposition import select_decomp_table
    from torch._inductor.graph import GraphLowering
    from torch._inductor.virtualized import V
    from torch.fx.experimental.proxy_tensor import make_fx

    traced = make_fx(lambda *tensors: [function(*tensors)], select_decomp_table())(*inputs)
    mode = inputs[0].fake_mode
    graph = GraphLowering(traced, inputs, shape_env=mode.shape_env, is_inference=True)
    with V.set_fake_mode(mode), V.set_graph_handler(graph), V.set_debug_handler(DebugContext()):
        graph.run(*inputs)
        graph.codegen()
    return list(graph.wrapper_code.src_to_kernel)


def compile_kernel(name: str, source: str) -> str:
    """Takes the first of the configurations among which Inductor would choose by timing them."""
    from torch._inductor.codecache import PyCodeCache

    source = re.sub(r"Placeholder\.(KERNEL|DESCRIPTIVE)_NAME", name, source)
    kernel = getattr(PyCodeCache.load(source), name)
    return str(kernel._precompile_config(kernel.configs[0]).kernel.asm["ptx"])


def join(modules: list[str]) -> str:
    """One module, so that a dozen small kernels do not weigh as a dozen files."""
    externs: dict[str, None] = {}
    bodies = []
    for index, module in enumerate(modules):
        header, address_size, body = module.partition(".address_size 64\n")
        externs.update(dict.fromkeys(EXTERN.findall(body)))
        for name in GLOBAL_NAME.findall(body):
            body = re.sub(rf"(?<![\w$]){re.escape(name)}(?![\w$])", f"{name}_{index}", body)
        bodies.append(EXTERN.sub("", body))
    return "".join([header, address_size, *externs, *bodies])


def main() -> None:
    programs, out = sys.argv[1:]
    describe_gpu()
    from torch._inductor import config
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    config.use_static_cuda_launcher = False
    # Line tables of different modules would number their files alike.
    triton.knobs.compilation.disable_line_info = True
    with FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True):
        chosen = {"pointwise": pointwise, "reduction": reduction}[programs]()
        sources = {
            f"{name}_{index}": source
            for name, program in chosen.items()
            for index, source in enumerate(triton_kernels(*program))
        }
    Path(out).write_text(join([compile_kernel(name, source) for name, source in sources.items()]))


if __name__ == "__main__":
    main()
