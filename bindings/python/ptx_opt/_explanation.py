"""The types of what `explain` returns, which is the object that `ptx-opt explain --format json` prints."""

from typing import TypedDict


class Function(TypedDict):
    name: str
    demangled: str | None
    kernel: bool
    line: int
    instructions_before: int
    instructions_after: int
    expectations: list[str]
    assumptions: list[str]
    unanalysed: str | None


class Loop(TypedDict):
    function: str
    first_line: int
    last_line: int
    depth: int
    estimated_runs: float


class Block(TypedDict):
    function: str
    first_line: int
    last_line: int
    loop_depth: int
    estimated_runs: float
    cold: bool


class SourceLine(TypedDict):
    file: str
    line: int


class Value(TypedDict):
    function: str
    line: int
    register: str
    bits: str
    demanded: str
    unsigned: list[str]
    signed: list[str]
    source: SourceLine | None


class Origin(TypedDict):
    text: str
    line: int


class Fact(TypedDict):
    text: str
    origins: list[Origin]


class Reason(TypedDict):
    rule: str
    facts: list[Fact]


class Change(TypedDict):
    function: str
    line: int
    before: str
    after: list[str]
    reasons: list[Reason]
    estimated_runs: float


class Copy(TypedDict):
    function: str
    copy: int
    first_line: int
    last_line: int
    changes: list[Change]


class Kept(TypedDict):
    function: str
    line: int
    instruction: str
    why: Fact


class Hint(TypedDict):
    function: str
    summary: str
    expect: list[str]
    assume: list[str]
    example: bool
    estimated_machine_instructions_saved: int
    ptx_instructions_saved: int
    rules: list[str]


class Explanation(TypedDict):
    notes: list[str]
    functions: list[Function]
    loops: list[Loop]
    blocks: list[Block]
    values: list[Value]
    changes: list[Change]
    copies: list[Copy]
    kept: list[Kept]
    hints: list[Hint]
