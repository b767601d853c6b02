"""Takes a file through the optimizer and the assembler."""

from dataclasses import dataclass
from pathlib import Path

from . import ptx
from .scores import FileScore, KernelScore, Unscored
from .tools import Assembler, ToolError, optimize


@dataclass(frozen=True)
class Trial:
    optimizer: Path
    assembler: Assembler
    arch: str
    measure: bool
    verify: bool

    def optimize(self, text: bytes, arch: str) -> bytes:
        flags = ["--verify"] if self.verify else []
        if self.measure:
            flags += ["--measure", "--ptxas", str(self.assembler.ptxas), "--arch", arch]
        return optimize(self.optimizer, text, *flags)

    def score(self, file: Path) -> FileScore | Unscored:
        original = file.read_bytes()
        text, arch = ptx.fit(original, self.arch)
        try:
            before = self.assembler.count(text, arch)
        except ToolError as error:
            if error.was_killed:
                return Unscored(file.stem, str(error), is_failure=True)
            first_message = " ".join(error.messages.partition("\n")[0].split())
            return Unscored(file.stem, f"the original does not assemble: {first_message}", is_failure=False)
        try:
            after = self.assembler.count(self.optimize(text, arch), arch)
        except ToolError as error:
            return Unscored(file.stem, str(error), is_failure=True)
        if unpaired := sorted(before.keys() ^ after.keys()):
            return Unscored(file.stem, f"kernels on one side only: {', '.join(unpaired)}", is_failure=True)
        kernels = [KernelScore(file.stem, name, before[name], after[name]) for name in sorted(before)]
        return FileScore(file.stem, kernels, is_debug=ptx.is_debug(text), was_retargeted=text != original)
