"""Takes a file through the optimizer, the assembler and the interpreter."""

from dataclasses import dataclass, replace
from pathlib import Path

from . import occupancy, ptx
from .assembler import Assembler
from .interpreter import Interpreter
from .scores import Execution, FileScore, KernelScore, Unscored
from .tools import ToolError, optimize


@dataclass(frozen=True)
class Trial:
    optimizer: Path
    assembler: Assembler
    interpreter: Interpreter
    arch: str
    measure: bool
    verify: bool

    def optimize(self, text: bytes, arch: str) -> bytes:
        flags = ["--verify"] if self.verify else []
        if self.measure:
            flags += ["--measure", "--ptxas", str(self.assembler.ptxas), "--arch", arch]
        return optimize(self.optimizer, text, *flags)

    def recheck(self, text: bytes, arch: str, executions: dict[str, Execution]) -> dict[str, Execution]:
        """Drops the differences that vanish once every register starts at zero.

        Where PTX stores a register that it never wrote, the machine stores whatever was left in one of its own.
        """
        differing = [name for name, execution in executions.items() if execution.difference]
        if not differing:
            return executions
        kernels, _ = ptx.split(text)
        for name in kernels.keys() - differing:
            text = text.replace(kernels[name].strip().encode(), b"")
        cleared = ptx.clear_registers(text)
        before, after = (self.assembler.assemble(it, arch) for it in (cleared, self.optimize(cleared, arch)))
        again = self.interpreter.compare(cleared, {name: (before[name], after[name]) for name in differing})
        return executions | {
            name: replace(executions[name], difference=None, stores_unwritten_register=True)
            for name, execution in again.items()
            if execution.executed and not execution.difference
        }

    def score(self, file: Path) -> FileScore | Unscored:
        original = file.read_bytes()
        text, arch = ptx.fit(original, self.arch)
        try:
            before = self.assembler.assemble(text, arch)
        except ToolError as error:
            if error.was_killed:
                return Unscored(file.stem, str(error), is_failure=True)
            first_message = " ".join(error.messages.partition("\n")[0].split())
            return Unscored(file.stem, f"the original does not assemble: {first_message}", is_failure=False)
        try:
            after = self.assembler.assemble(self.optimize(text, arch), arch)
            if unpaired := ", ".join(sorted(before.keys() ^ after.keys())):
                return Unscored(file.stem, f"kernels on one side only: {unpaired}", is_failure=True)
            executions = self.interpreter.compare(
                text, {name: (before[name], after[name]) for name in before}
            )
            executions = self.recheck(text, arch, executions)
        except ToolError as error:
            return Unscored(file.stem, str(error), is_failure=True)
        kernels = []
        for name, source in sorted(ptx.kernels(text).items()):
            old, new = before[name].counts, after[name].counts
            loses_occupancy = occupancy.is_lost(source, arch, old.registers, new.registers)
            kernels.append(KernelScore(file.stem, name, old, new, executions[name], loses_occupancy))
        return FileScore(file.stem, kernels, is_debug=ptx.is_debug(text), was_retargeted=text != original)
