"""The little that the scoreboard has to know about PTX text."""

import math
import re

TARGET = re.compile(rb"^[ \t]*\.target\s+(sm_\d+)([a-z]?)(.*)", re.MULTILINE)
KERNEL_HEAD = re.compile(r"^[^/\n]*\.entry\s+([\w$]+)(?:\.pragma[^;]*;|[^{;])*(?=\{)", re.MULTILINE)
REGISTER_RANGE = re.compile(rb"^[ \t]*\.reg\s+\.(?:pred|[bfsu](16|32|64))\s+(%\w+)<(\d+)>;", re.MULTILINE)
BRACE_OR_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/|[{}]", re.DOTALL)


def is_debug(ptx: bytes) -> bool:
    return any(b"debug" in options for _, _, options in TARGET.findall(ptx))


def fit(ptx: bytes, arch: str) -> tuple[bytes, str]:
    """The text and the `-arch` with which to assemble `ptx` for `arch`.

    A target such as sm_90a assembles for itself alone, so for another GPU it loses its suffix.
    """
    target = TARGET.search(ptx)
    if not target or not target[2]:
        return ptx, arch
    if target[1].decode() == arch.rstrip("af"):
        return ptx, (target[1] + target[2]).decode()
    return ptx[: target.start(2)] + ptx[target.end(2) :], arch


def clear_registers(ptx: bytes) -> bytes:
    """The same program, but for writing zero to each numbered register where it is declared."""

    def cleared(declaration: re.Match[bytes]) -> bytes:
        width, name, count = declaration.groups()
        kind = b"b" + width if width else b"pred"
        return declaration[0] + b"".join(b" mov.%s %s%d, 0;" % (kind, name, n) for n in range(int(count)))

    return REGISTER_RANGE.sub(cleared, ptx)


def end_of_block(text: str, start: int) -> int:
    depth = 0
    for token in BRACE_OR_COMMENT.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)


def split(ptx: bytes) -> tuple[dict[str, str], str]:
    """The text of each kernel, and the rest of the module."""
    text = ptx.decode(errors="replace")
    found, rest, position = {}, [], 0
    while head := KERNEL_HEAD.search(text, position):
        rest.append(text[position : head.start()])
        position = end_of_block(text, head.end())
        found[head[1]] = text[head.start() : position] + "\n"
    return found, "".join([*rest, text[position:]])


def kernels(ptx: bytes) -> dict[str, str]:
    return split(ptx)[0]


def threads(kernel: str, directive: str) -> int | None:
    """The size of block that `.reqntid` or `.maxntid` gives."""
    head = re.sub(r"//.*", "", kernel.partition("{")[0])
    extents = re.search(rf"\.{directive}\s+(\d+(?:\s*,\s*\d+)*)", head)
    return math.prod(map(int, extents[1].split(","))) if extents else None
