"""Reads what `ptxas -v` and `nvdisasm` print."""

import re
from typing import NamedTuple

INSTRUCTION = re.compile(r"^\s*/\*[0-9a-f]{4,}\*/\s*(?:@!?\w+\s+)?(\w+)([^;\n]*);", re.MULTILINE)
FLOAT_OPERATION = re.compile(r"[FDH](ADD|MUL|FMA)2?(?:_32I|32I)?|UF(ADD|MUL|FMA)")


class Kernel(NamedTuple):
    instructions: int
    registers: int
    spill_bytes: int
    float_adds: int
    float_multiplies: int
    float_fmas: int

    @property
    def float_operations(self) -> tuple[int, int, int]:
        return self.float_adds, self.float_multiplies, self.float_fmas


def split_by_name(heading: str, text: str) -> dict[str, str]:
    """The text after each match of `heading`, by the name that it captures."""
    pieces = re.split(heading, text)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def sections(listing: str) -> dict[str, str]:
    """The code of each function."""
    found = split_by_name(r"\.section\s+([^,\s]+),.*\n", listing)
    return {name.removeprefix(".text."): text for name, text in found.items() if name.startswith(".text.")}


def without_addresses(section: str) -> str:
    """Addresses would make every line after the first change differ."""
    return re.sub(r"^\s*/\*[0-9a-f]{4,}\*/|^//-.*\n", "", section, flags=re.MULTILINE).rstrip() + "\n"


def float_operation(opcode: str, rest: str) -> str | None:
    """ADD, MUL or FMA, if the instruction is float arithmetic."""
    loads_constant = opcode == "HFMA2" and ", -RZ, RZ," in rest
    widens_half = opcode == "HADD2" and rest.startswith(".F32")
    match = FLOAT_OPERATION.fullmatch(opcode)
    if not match or loads_constant or widens_half:
        return None
    return match[1] or match[2]


def count_kernel(report: str, section: str) -> Kernel:
    instructions = [(opcode, rest) for opcode, rest in INSTRUCTION.findall(section) if opcode != "NOP"]
    floats = [float_operation(opcode, rest) for opcode, rest in instructions]
    [registers] = re.findall(r"Used (\d+) registers", report)
    return Kernel(
        instructions=len(instructions),
        registers=int(registers),
        spill_bytes=sum(map(int, re.findall(r"(\d+) bytes spill", report))),
        float_adds=floats.count("ADD"),
        float_multiplies=floats.count("MUL"),
        float_fmas=floats.count("FMA"),
    )


def count_kernels(log: str, listing: str) -> dict[str, Kernel]:
    """Except under -G, a kernel's section and its part of the log include the functions that it calls."""
    code = sections(listing)
    reports = split_by_name(r"Compiling entry function '([^']+)'", log)
    return {name: count_kernel(report, code[name]) for name, report in reports.items()}
