"""The types of what `explain` returns, which is the object that `ptx-opt explain --format json` prints."""

from typing import TypedDict


class Function(TypedDict):
    name: str
    demangled: str | None
    kernel: bool
    line: int
    instructions_before: int
    instructions_after: int
    assumptions: list[str]
    unanalysed: str | None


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


class Kept(TypedDict):
    function: str
    line: int
    instruction: str
    why: Fact


class Hint(TypedDict):
    function: str
    summary: str
    assume: list[str]
    example: bool
    estimated_machine_instructions_saved: int
    ptx_instructions_saved: int
    rules: list[str]


class Explanation(TypedDict):
    notes: list[str]
    functions: list[Function]
    values: list[Value]
    changes: list[Change]
    kept: list[Kept]
    hints: list[Hint]
