"""The set `hot`: the kernels in which people's programs spend their time."""

from pathlib import Path

from .general import BYTES, FLOATS, GGML_NVCC_FLAGS, HALVES, MULTIPLE_OF_16, ggml_sources
from .recipe import Corpus

INTEGERS = "*i32"
ATTENTION_OF_ONE_TOKEN = "flash_attn_ext_vec<64, 1, GGML_TYPE_F16, GGML_TYPE_F16, false>"
BLAKE3_CHUNK = "hash_one_portable(message, length / 64, IV, index, 0, CHUNK_START, CHUNK_END, digest);"


def instantiations(prelude: str, *kernels: str) -> str:
    addresses = "".join(f"  (const void *){kernel},\n" for kernel in kernels)
    return f"{prelude}\nconst void *kernels[] = {{\n{addresses}}};\n"


def without_launches(source: Path, first_launcher: str) -> str:
    """The host code at the end of the file would instantiate hundreds of kernels."""
    text = source.read_text()
    return text[: text.index(first_launcher)]


def add_ggml(corpus: Corpus) -> None:
    """Decoding (mmvq), prompts (mmq) and flash attention."""
    sources, flags = ggml_sources(corpus)
    flags.append(f"-I{sources}")
    mmvq = without_launches(sources / "mmvq.cu", "static void mul_mat_vec_q_switch_type(")
    texts = {
        "mmvq": instantiations(
            mmvq,
            *(f"mul_mat_vec_q<GGML_TYPE_{it}, 1, false>" for it in ("Q4_0", "Q8_0", "Q4_K", "Q5_K", "Q6_K")),
            "mul_mat_vec_q<GGML_TYPE_IQ4_XS, 1, false>",
            "mul_mat_vec_q<GGML_TYPE_Q4_K, 1, true>",
            "mul_mat_vec_q<GGML_TYPE_Q5_K, 4, false>",
            "mul_mat_vec_q_moe<GGML_TYPE_MXFP4, 2>",
        ),
        "mmq": instantiations(
            '#include "mmq.cuh"',
            *(f"mul_mat_q<GGML_TYPE_{it}, 16, false>" for it in ("Q4_K", "Q8_0")),
        ),
        "fattn": instantiations(
            '#include "fattn-mma-f16.cuh"\n#include "fattn-vec.cuh"',
            ATTENTION_OF_ONE_TOKEN,
            "flash_attn_ext_vec<128, 1, GGML_TYPE_Q8_0, GGML_TYPE_Q8_0, false>",
            "flash_attn_ext_f16<64, 64, 4, 4, false, false, false>",
        ),
    }
    for name, text in texts.items():
        corpus.nvcc(f"nvcc-ggml-{name}", corpus.source(f"{name}.cu", text), *GGML_NVCC_FLAGS, *flags)
    vector_attention = instantiations('#include "fattn-vec.cuh"', ATTENTION_OF_ONE_TOKEN)
    corpus.clang(22, "ggml-fattn", corpus.source("fattn.cu", vector_attention), *flags)


def sglang(corpus: Corpus) -> Path:
    return corpus.tools.wheel("sglang", "0.5.23") / "sglang"


def aligned(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, MULTIPLE_OF_16)


def add_sglang_matmul(corpus: Corpus) -> None:
    corpus.triton(
        "triton-sglang-matmul",
        sglang(corpus) / "srt/batch_invariant_ops/batch_invariant_ops.py",
        "matmul_kernel_persistent",
        {
            **dict.fromkeys(["a_ptr", "b_ptr", "c_ptr"], HALVES),
            **aligned("N", "K", "stride_am", "stride_bn", "stride_cm"),
            **dict.fromkeys(["stride_ak", "stride_bk", "stride_cn"], 1),
            **dict.fromkeys(["A_LARGE", "B_LARGE", "C_LARGE", "HAS_BIAS"], False),
            **dict.fromkeys(["BLOCK_SIZE_M", "BLOCK_SIZE_N"], 128),
            "bias_ptr": None,
            "BLOCK_SIZE_K": 64,
            "GROUP_SIZE_M": 8,
            "NUM_SMS": 132,
            "num_warps": 8,
        },
    )


def add_sglang_attention(corpus: Corpus) -> None:
    sources = sglang(corpus) / "kernels/ops/attention"
    corpus.triton(
        "triton-sglang-prefill_attention",
        sources / "prefill_attention.py",
        "_fwd_kernel",
        {
            **dict.fromkeys(["Q", "K", "V", "Out"], HALVES),
            **dict.fromkeys(["B_Start_Loc", "B_Seqlen"], INTEGERS),
            **aligned(*(f"stride_{tensor}{axis}" for tensor in "qkvo" for axis in ("bs", "h"))),
            **dict.fromkeys(["BLOCK_M", "BLOCK_N", "BLOCK_DMODEL", "Lk"], 128),
            "sm_scale": "fp32",
            "kv_group_num": 4,
            "IS_CAUSAL": True,
            "num_warps": 8,
            "num_stages": 1,
        },
    )
    corpus.triton(
        "triton-sglang-decode_attention",
        sources / "decode_attention.py",
        "_fwd_grouped_kernel_stage1",
        {
            **dict.fromkeys(["Q", "K_Buffer", "V_Buffer"], HALVES),
            **dict.fromkeys(["Att_Out", "Att_Lse"], FLOATS),
            **dict.fromkeys(["kv_indptr", "num_kv_splits"], INTEGERS),
            **aligned("stride_qbs", "stride_qh", "stride_mid_ob", "stride_mid_oh", "stride_mid_os"),
            **aligned(*(f"stride_buf_{it}{axis}" for it in "kv" for axis in ("bs", "h", "page", "tok"))),
            **dict.fromkeys(["BLOCK_DMODEL", "BLOCK_DV", "Lk", "Lv"], 128),
            **dict.fromkeys(["q_head_num", "BLOCK_N", "MIN_BLOCK_KV"], 32),
            **dict.fromkeys(["BLOCK_DPE", "logit_cap"], 0),
            **dict.fromkeys(["Aux0", "uneven_batch"]),
            "sm_scale_withk": "fp32",
            "kv_indices": "*i64",
            "kv_group_num": 4,
            "BLOCK_H": 16,
            "xai_temperature_len": -1,
            "num_stages": 2,
        },
    )


def add_sglang_experts(corpus: Corpus) -> None:
    """A mixture of experts, with 16-bit weights and as an int4 GEMM."""
    source = sglang(corpus) / "kernels/ops/moe/fused_moe_triton_kernels.py"
    common: dict[str, str | int | None] = {
        **dict.fromkeys(["a_ptr", "c_ptr"], HALVES),
        **dict.fromkeys(["sorted_token_ids_ptr", "expert_ids_ptr", "num_tokens_post_padded_ptr"], INTEGERS),
        **aligned("stride_am", "stride_be", "stride_bn", "stride_cm"),
        **dict.fromkeys(["stride_ak", "stride_bk", "stride_cn", "top_k"], 1),
        **dict.fromkeys(["MUL_ROUTED_WEIGHT", "even_Ks"], True),
        "topk_weights_ptr": FLOATS,
        "compute_type": "tl.bfloat16",
        "use_int8_w8a16": False,
    }
    unused = ["use_fp8_w8a8", "use_int8_w8a8", "per_channel_quant", "c_sorted", "swap_ab"]
    unused += ["FUSE_ADD_TO_OUTPUT", "MASK_OUTPUT", "FUSE_SUM_ALL_REDUCE"]
    corpus.triton(
        "triton-sglang-moe",
        source,
        "fused_moe_kernel",
        {
            **common,
            **aligned("N", "K"),
            **dict.fromkeys(["a_desc", "b_desc", "bias_ptr", "a_scale_ptr", "b_scale_ptr", "add_mask_ptr"]),
            **dict.fromkeys(unused, False),
            **dict.fromkeys(["group_n", "group_k"], 0),
            **dict.fromkeys(["BLOCK_SIZE_M", "BLOCK_SIZE_N"], 64),
            **dict.fromkeys(["GROUP_SIZE_M", "ROUTER_TOPK"], 8),
            "b_ptr": HALVES,
            "BLOCK_SIZE_K": 32,
        },
    )
    corpus.triton(
        "triton-sglang-gemm_int4",
        source,
        "fused_moe_kernel_gptq_awq",
        {
            **common,
            **dict.fromkeys(["b_ptr", "b_zp_ptr"], BYTES),
            **aligned("stride_bse", "stride_bsn", "stride_bze", "stride_bzn"),
            **dict.fromkeys(["stride_bsk", "stride_bzk", "GROUP_SIZE_M"], 1),
            **dict.fromkeys(["N", "K"], 4096),
            **dict.fromkeys(["has_zp", "use_int4_w4a16"], True),
            "b_scale_ptr": HALVES,
            "group_size": 128,
            "BLOCK_SIZE_M": 16,
            "BLOCK_SIZE_N": 32,
            "BLOCK_SIZE_K": 64,
        },
    )


def on_device(source: Path, body: str) -> str:
    """A kernel that runs `body` on one message a thread, with the functions of a C file that it calls."""
    return f"""#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
// Without a name, the functions that the kernel does not call are left out.
namespace {{
#pragma clang force_cuda_host_device begin
#include "{source}"
#pragma clang force_cuda_host_device end
}}
extern "C" __global__ void hash(uint8_t *digests, const uint8_t *messages, size_t length, size_t count) {{
  size_t index = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (index >= count) return;
  const uint8_t *message = messages + index * length;
  uint8_t *digest = digests + index * 32;
  {body}
}}
"""


def add_hashes(corpus: Corpus) -> None:
    """Loops with 64-bit counters that fill local arrays, which clang leaves for ptxas to unroll."""
    risc0 = corpus.tools.crate("risc0-sys", "5.0.0-rc.1") / "kernels/zkp/cuda"
    corpus.clang(22, "risc0-sha256", risc0 / "sha.cu")
    corpus.clang(19, "risc0-sha256", risc0 / "sha.cu")
    pqclean = corpus.tools.crate("pqcrypto-internals", "0.2.11")
    sha3 = on_device(pqclean / "cfiles/fips202.c", "sha3_256(digest, message, length);")
    corpus.clang(22, "pqclean-sha3", corpus.source("sha3.cu", sha3), f"-I{pqclean}/include")
    blake3 = on_device(corpus.tools.crate("blake3", "1.8.9") / "c/blake3_portable.c", BLAKE3_CHUNK)
    corpus.clang(22, "blake3-chunk", corpus.source("blake3.cu", blake3))


def add_inductor(corpus: Corpus) -> None:
    for programs in "pointwise", "reduction":
        corpus.inductor(f"inductor-torch-{programs}", programs)


PROJECTS = [add_ggml, add_sglang_matmul, add_sglang_attention, add_sglang_experts, add_inductor, add_hashes]
