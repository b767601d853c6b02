from collections.abc import Sequence

VERSION: str

def optimize(
    ptx: bytes,
    assume: Sequence[str],
    expect: Sequence[str],
    check_assumptions: bool,
    skip_unmatched_assumptions: bool,
    threads: int | None,
) -> tuple[bytes, list[str]]: ...
def explain(
    ptx: bytes,
    assume: Sequence[str],
    expect: Sequence[str],
    function: str | None,
    hints: bool,
    threads: int | None,
) -> str: ...
def command(program: str, words: Sequence[str], arguments: Sequence[str]) -> int: ...
