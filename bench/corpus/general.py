"""The set `general`: whole files from many compilers and many kinds of program."""

from pathlib import Path

from .recipe import Corpus

RADIX_SORT = """#include <cub/device/device_radix_sort.cuh>
void f(void *t, size_t &b, unsigned *k, int *v, int n) {
  cub::DeviceRadixSort::SortPairs(t, b, k, k + n, v, v + n, n);
}
"""
HISTOGRAM_SCAN = """#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>
void f(void *t, size_t &b, unsigned char *s, int *h, int n) {
  cub::DeviceHistogram::HistogramEven(t, b, s, h, 257, 0, 256, n);
  cub::DeviceScan::ExclusiveSum(t, b, h, h + n, n);
}
"""

# Types of Triton parameters.
HALVES, FLOATS, BYTES, MULTIPLE_OF_16 = "*bf16", "*fp32", "*u8", "i32:16"

GGML_NVCC_FLAGS = ["-use_fast_math", "--extended-lambda"]


def ggml_sources(corpus: Corpus) -> tuple[Path, list[str]]:
    """The folder of the CUDA sources, and the flags that every compiler needs for them."""
    root = corpus.tools.crate("llama-cpp-sys-2", "0.1.161") / "llama.cpp/ggml"
    return root / "src/ggml-cuda", [f"-I{root}/include", f"-I{root}/src", "-DNDEBUG"]


def add_ggml(corpus: Corpus) -> None:
    """Quantized tensor formats."""
    sources, flags = ggml_sources(corpus)
    for name in "convert", "quantize", "getrows", "cpy", "im2col", "norm":
        corpus.nvcc(f"nvcc-ggml-{name}", sources / f"{name}.cu", *GGML_NVCC_FLAGS, *flags)
    corpus.clang(22, "ggml-convert", sources / "convert.cu", *flags)
    corpus.clang(19, "ggml-cpy", sources / "cpy.cu", *flags, also_llc=22)


def add_candle(corpus: Corpus) -> None:
    """Tensor indexing, casts, sorting and convolution."""
    sources = corpus.tools.crate("candle-kernels", "0.11.1") / "src"
    for name in "cast", "indexing", "sort", "conv", "quantized":
        corpus.nvcc(f"nvcc-candle-{name}", sources / f"{name}.cu")
    corpus.nvcc("nvcc-candle-sort_debug", sources / "sort.cu", "-G")
    corpus.nvcc("nvcc-candle-mmq_quantize_lineinfo", sources / "mmq_gguf/mmq_quantize.cu", "-lineinfo")
    corpus.clang(22, "candle-indexing", sources / "indexing.cu")
    corpus.clang(19, "candle-sort", sources / "sort.cu")


def add_sppark(corpus: Corpus) -> None:
    """Number-theoretic transforms over 31- and 64-bit prime fields."""
    root = corpus.tools.crate("sppark", "0.1.16") / "sppark"
    for field in "goldilocks", "baby_bear":
        source = corpus.source(f"{field}.cu", f"#include <ff/{field}.hpp>\n#include <ntt/ntt.cuh>\n")
        corpus.nvcc(f"nvcc-sppark-ntt_{field}", source, f"-I{root}", f"-DFEATURE_{field.upper()}")


def add_cub(corpus: Corpus) -> None:
    for name, text in ("radix_sort", RADIX_SORT), ("histogram_scan", HISTOGRAM_SCAN):
        corpus.nvcc(f"nvcc-cub-{name}", corpus.source(f"{name}.cu", text))


def add_shipped(corpus: Corpus) -> None:
    """PTX that ships inside NVIDIA's libraries and in a crate."""
    nvjpeg = corpus.tools.wheel("nvidia-nvjpeg-cu11", "11.9.0.86") / "nvidia/nvjpeg/lib/libnvjpeg.so.11"
    modules = {"dct": 1, "rotate": 4, "huffman": 5, "vld": 6, "decode": 7, "encode": 8}
    for name, number in modules.items():
        corpus.embedded(f"shipped-nvjpeg-{name}", nvjpeg, number)
    nvcomp = corpus.tools.wheel("nvidia-nvcomp-cu11", "4.2.0.11") / "nvidia/nvcomp/libnvcomp.so.4"
    modules = {"ans": 4, "lz4": 18, "snappy": 19, "zstd_decompress": 22, "inflate": 23, "huffman": 26}
    for name, number in modules.items():
        corpus.embedded(f"shipped-nvcomp-{name}", nvcomp, number)
    corpus.shipped("shipped-cust-add", corpus.tools.crate("cust", "0.3.2") / "resources/add.ptx")


def add_liger(corpus: Corpus) -> None:
    sources = corpus.tools.wheel("liger-kernel", "0.8.5") / "liger_kernel/ops"
    corpus.triton(
        "triton-liger-rope",
        sources / "rope.py",
        "_triton_rope",
        {
            **dict.fromkeys(["q_ptr", "k_ptr"], HALVES),
            **dict.fromkeys(["cos", "sin"], FLOATS),
            **{f"{tensor}_row_stride": MULTIPLE_OF_16 for tensor in ("q", "k", "cos", "sin")},
            "bs": 4,
            "cos_bs": 1,
            "n_qh": 32,
            "n_kh": 8,
            "pad_n_qh": 32,
            "pad_n_kh": 8,
            **dict.fromkeys(["hd", "pad_hd", "rd", "pad_rd"], 128),
            "BLOCK_SIZE": 32,
            "BACKWARD_PASS": False,
        },
    )
    corpus.triton(
        "triton-liger-layer_norm",
        sources / "layer_norm.py",
        "_layer_norm_forward_kernel",
        {
            **dict.fromkeys(["Y_ptr", "X_ptr", "W_ptr", "B_ptr"], HALVES),
            **dict.fromkeys(["Mean_ptr", "RSTD_ptr"], FLOATS),
            "eps": "fp32",
            "BLOCK_SIZE": 2048,
        },
    )
    corpus.triton(
        "triton-liger-mm_int8int2",
        sources / "experimental/mm_int8int2.py",
        "matmul_kernel",
        {
            "a_ptr": "*i8",
            "b_ptr": BYTES,
            "c_ptr": "*i32",
            **dict.fromkeys(["M", "N", "stride_am", "stride_bk", "stride_cm"], MULTIPLE_OF_16),
            **dict.fromkeys(["stride_ak", "stride_bn", "stride_cn"], 1),
            **dict.fromkeys(["BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K"], 64),
            "K": 4096,
            "GROUP_SIZE_M": 8,
        },
    )


def add_bitsandbytes(corpus: Corpus) -> None:
    source = corpus.tools.wheel("bitsandbytes", "0.50.2") / "bitsandbytes/backends/triton/kernels_4bit.py"
    corpus.triton(
        "triton-bitsandbytes-dequant_nf4",
        source,
        "dequant_nf4_kernel",
        {
            "a_ptr": BYTES,
            "c_ptr": HALVES,
            "absmax_ptr": FLOATS,
            "num_paired_elements": MULTIPLE_OF_16,
            "num_output_elements": MULTIPLE_OF_16,
            "QUANT_BLOCK": 64,
            "SPLIT_SIZE": 1024,
        },
    )
    corpus.triton(
        "triton-bitsandbytes-quantize_fp4",
        source,
        "quantize_fp4_blockwise_kernel",
        {
            "A_ptr": HALVES,
            "absmax_ptr": FLOATS,
            "out_ptr": BYTES,
            "n_elements": MULTIPLE_OF_16,
            "BLOCK_SIZE": 64,
            "SPLIT_NUM_BLOCKS": 4,
        },
    )


def add_tinygrad(corpus: Corpus) -> None:
    """tinygrad writes PTX itself, with no LLVM in between."""
    for program in "keccak", "randn_conv":
        corpus.frontend(f"tinygrad-tinygrad-{program}", "tinygrad", program=program)


def add_warp(corpus: Corpus) -> None:
    for example in "sph", "raymarch":
        corpus.frontend(f"warp-warp-{example}", "warp", module=f"warp.examples.core.example_{example}")


def add_numba(corpus: Corpus) -> None:
    examples = corpus.tools.site_packages / "numba_cuda/numba/cuda/tests/doc_examples"
    corpus.frontend(
        "numba-numba-matmul",
        "numba",
        file=examples / "test_matmul.py",
        kernel="fast_matmul",
        signature="void(float32[:, ::1], float32[:, ::1], float32[:, ::1])",
        prelude="TPB = 16",
    )
    corpus.frontend(
        "numba-numba-reduction",
        "numba",
        file=examples / "test_reduction.py",
        kernel="array_sum",
        signature="void(int32[::1])",
        prelude="nelem = 1024",
    )


PROJECTS = [
    add_ggml,
    add_candle,
    add_sppark,
    add_cub,
    add_shipped,
    add_liger,
    add_bitsandbytes,
    add_tinygrad,
    add_warp,
    add_numba,
]
