"""Finds the integer machine code that optimized kernels spend most of their instructions on."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import ptx
from .trial import Trial

INTEGER = re.compile(r"U?(I[A-Z0-9]+|V?IMNMX|VIADD.*|LEA|P?LOP3|SH[FLR]|SEL|PRMT|SGXT|BMSK|MOV|POPC|FLO)")
PROFILE = re.compile(r"^(\S+) after: (\d+) executed\n((?: *\d+ .*\n)*)", re.MULTILINE)
OPCODE = re.compile(r"(?:@!?U?P\w+ )?(\w+)")


@dataclass(frozen=True)
class Block:
    """Neighbouring instructions that ran equally often."""

    kernel: str
    runs: int
    code: Sequence[str]
    kernel_executed: int

    @property
    def integer_opcodes(self) -> list[str]:
        opcodes = (match[1] for line in self.code if (match := OPCODE.match(line)))
        return [opcode for opcode in opcodes if INTEGER.fullmatch(opcode)]

    @property
    def share(self) -> float:
        """What its integer instructions are of all that the kernel executes."""
        return self.runs * len(self.integer_opcodes) / self.kernel_executed


def blocks_after(profile: str) -> Iterator[Block]:
    """From what `compare --profile` prints."""
    for kernel, executed, lines in PROFILE.findall(profile):
        counted = [line.split(maxsplit=1) for line in lines.splitlines()]
        for runs, group in itertools.groupby(counted, key=lambda it: int(it[0])):
            if runs:
                yield Block(kernel, runs, [text for _, text in group], int(executed))


def render(name: str, blocks: Sequence[Block], limit: int) -> str:
    kernels = len({block.kernel for block in blocks})
    shares = Counter[str]()
    for block in blocks:
        for opcode in block.integer_opcodes:
            shares[opcode] += block.runs * 1000_000 // block.kernel_executed // kernels
    commonest = ", ".join(f"{opcode} {share / 1e6:.0%}" for opcode, share in shares.most_common(6))
    lines = [f"== {name}: {shares.total() / 1e6:.0%} integer; {commonest}"]
    for block in sorted(blocks, key=lambda block: -block.share)[:limit]:
        lines.append(f"{block.share:.0%} of {block.kernel}, run {block.runs} times")
        lines.extend(f"    {line}" for line in block.code)
    return "\n".join(lines)


def report(trial: Trial, file: Path, limit: int) -> str:
    text, arch = ptx.fit(file.read_bytes(), trial.arch)
    before, after = (trial.assembler.assemble(it, arch) for it in (text, trial.optimize(text, arch)))
    profiles = trial.interpreter.profiles(text, {name: (before[name], after[name]) for name in before})
    return render(file.stem, list(blocks_after(profiles)), limit)
