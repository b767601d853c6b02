from collections.abc import Sequence
from typing import TypeAlias

VERSION: str

Answer: TypeAlias = tuple[tuple[bytes, bytes | None] | None, list[str]]

def optimize(
    ptx: bytes,
    assume: Sequence[str],
    expect: Sequence[str],
    check_assumptions: bool,
    skip_unmatched_assumptions: bool,
    threads: int | None,
    is_logged: bool,
) -> tuple[bytes, list[str]]: ...
def jit(
    route: str,
    name: str,
    ptx: bytes,
    flags: Sequence[str],
    ptxas: str | None,
    nvdisasm: str | None,
    ptxas_options: Sequence[str],
    assembles: bool,
    complaints: Sequence[str],
    is_guest: bool,
) -> Answer: ...
def pass_over(route: str, name: str, ptx: bytes, reason: str, is_fault: bool) -> list[str]: ...
def explain(
    ptx: bytes,
    assume: Sequence[str],
    expect: Sequence[str],
    function: str | None,
    hints: bool,
    threads: int | None,
) -> str: ...
def command(program: str, words: Sequence[str], arguments: Sequence[str]) -> int: ...
