"""Mutant schemata: Rust source that holds many bugs, of which a variable switches one on at run time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

VARIABLE = "PLANTED_BUG"
# `extern crate` lets a `no_std` crate read the environment. Out of line, a switch costs its callers one call.
SWITCH = f"""
#[inline(never)]
fn planted_bug() -> usize {{
    extern crate std;
    static BUG: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::env::var("{VARIABLE}").map_or(0, |it| it.parse().unwrap()));
    *BUG
}}
"""
# Comments and literals are tokens so that the brackets in them are passed over. A lifetime is no character.
TOKEN = re.compile(
    r"""//[^\n]* | /\*
    | \b[bc]?r(?P<hashes>\#*)".*?"(?P=hashes) | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'
    | \w+ | -> | \S""",
    re.VERBOSE | re.DOTALL,
)
COMMENT_MARK = re.compile(r"/\*|\*/")


@dataclass(frozen=True)
class Bug:
    number: int
    name: str
    file: str
    right: str
    wrong: str

    def planted_in(self, text: str) -> str:
        return text.replace(self.right, self.wrong, 1)


def tokens(source: str) -> Iterator[re.Match[str]]:
    position = 0
    while token := TOKEN.search(source, position):
        position = token.end()
        if token[0] == "/*":
            depth = 1
            while depth and (mark := COMMENT_MARK.search(source, position)):
                depth += 1 if mark[0] == "/*" else -1
                position = mark.end()
        elif not token[0].startswith("//"):
            yield token


def outside_brackets(stream: Iterator[re.Match[str]]) -> Iterator[re.Match[str]]:
    """The tokens at the current depth. Of a group, that is its two brackets."""
    depth = 0
    for token in stream:
        depth -= token[0] in ")]}"
        if depth <= 0:
            yield token
        depth += token[0] in "([{"


def switchable_bodies(source: str) -> Iterator[range]:
    """The bodies of the outermost functions, with their braces.

    A `const fn` cannot read a variable, and two bodies may give `impl Trait` two types, so these are left out.
    """
    stream = tokens(source)
    previous = ""
    for token in stream:
        # A function pointer has no name after `fn`.
        if token[0] == "fn" and source[token.end()].isspace():
            rest = outside_brackets(stream)
            end = next(it for it in rest if it[0] in "{;")
            if end[0] == "{":
                body = range(end.start(), next(rest).end())
                signature = [it[0] for it in outside_brackets(tokens(source[token.end() : body.start]))]
                result = source[token.end() : body.start].rpartition("->")[2] if "->" in signature else ""
                is_opaque = "impl" in signature or re.search(r"\bimpl\b", result)
                if previous != "const" and not is_opaque:
                    yield body
        previous = token[0]


def with_switches(source: str, bugs: Iterable[Bug]) -> tuple[str, list[Bug]]:
    """The source with the bugs behind switches, and the bugs that cannot have one."""
    bodies = list(switchable_bodies(source))
    bugs_in: dict[range, list[Bug]] = defaultdict(list)
    left_out = []
    for bug in bugs:
        start = source.index(bug.right)
        last = start + len(bug.right) - 1
        if body := next((it for it in bodies if start in it and last in it), None):
            bugs_in[body].append(bug)
        else:
            left_out.append(bug)
    for body in sorted(bugs_in, key=lambda it: it.start, reverse=True):
        right = source[body.start : body.stop]
        arms = "".join(f"{bug.number} => {bug.planted_in(right)},\n" for bug in bugs_in[body])
        switch = f"{{{SWITCH}match planted_bug() {{\n{arms}_ => {right},\n}}}}"
        source = source[: body.start] + switch + source[body.stop :]
    return source, left_out
