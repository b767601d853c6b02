"""Whether fewer warps fit on a multiprocessor, by the rule that `ptx-opt --measure` applies."""

import math

from . import ptx

WARP_SIZE, MAX_WARPS_PER_BLOCK = 32, 32
# A warp takes all its registers from one quarter of the multiprocessor's 64K, in multiples of 256.
PARTITIONS, REGISTERS_PER_PARTITION, ALLOCATION_UNIT = 4, 16_384, 256
# The most warps and blocks on a multiprocessor. The highest limits are the strictest, so they are the default.
HIGHEST_LIMITS = 64, 32
LIMITS = {
    **dict.fromkeys(["sm_75", "sm_107"], (32, 16)),
    **dict.fromkeys(["sm_86", "sm_87", "sm_88"], (48, 16)),
    **dict.fromkeys(["sm_89", "sm_101", "sm_110", "sm_120", "sm_121"], (48, 24)),
}


def warps_per_block(kernel: str) -> range:
    """The sizes of block that the kernel can be launched with."""
    exact, most = (math.ceil((ptx.threads(kernel, name) or 0) / WARP_SIZE) for name in ("reqntid", "maxntid"))
    return range(exact, exact + 1) if exact else range(1, (most or MAX_WARPS_PER_BLOCK) + 1)


def blocks_that_fit(arch: str, registers: int, warps: int) -> int:
    max_warps, max_blocks = LIMITS.get(arch.rstrip("af"), HIGHEST_LIMITS)
    units = math.ceil(registers * WARP_SIZE / ALLOCATION_UNIT)
    warps_that_fit = REGISTERS_PER_PARTITION // ALLOCATION_UNIT // units * PARTITIONS
    return min(min(warps_that_fit, max_warps) // warps, max_blocks)


def is_lost(kernel: str, arch: str, registers_before: int, registers_after: int) -> bool:
    return any(
        blocks_that_fit(arch, registers_after, warps) < blocks_that_fit(arch, registers_before, warps)
        for warps in warps_per_block(kernel)
    )
