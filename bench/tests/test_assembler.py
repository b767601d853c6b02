import shutil
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path

from score import ptx
from score.assembler import Assembler

MODULE = b".func f() { ret; }\n.entry a() { ret; }\n.entry b() { exit; }\n"


class Recorder(Assembler):
    """Stands in for ptxas, and gives a kernel one register for each byte of its text."""

    assembled: list[list[str]]

    def run_tools(self, text: bytes, arch: str, flags: Sequence[str]) -> tuple[str, str]:
        kernels = ptx.kernels(text)
        names = flags[0].removeprefix("--entry=").split(",") if flags else list(kernels)
        self.assembled.append(names)
        log = "".join(f"Compiling entry function '{it}'\nUsed {len(kernels[it])} registers\n" for it in names)
        return log, "".join(f'.section .text.{name},"ax"\n/*0000*/ EXIT ;\n' for name in names)


class Caching(unittest.TestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for program in "ptxas", "nvdisasm":
            shutil.copy("/bin/true", folder / program)
        self.assembler = Recorder(folder, folder / "cache")
        self.assembler.assembled = []
        self.assembler.count(MODULE, "sm_90")

    def test_only_a_changed_kernel_is_assembled_again(self) -> None:
        self.assembler.count(MODULE, "sm_90")
        counts = self.assembler.count(MODULE.replace(b"exit;", b"exit; exit;"), "sm_90")
        self.assertEqual(self.assembler.assembled, [["a", "b"], ["b"]])
        self.assertEqual({name: it.registers for name, it in counts.items()}, {"a": 20, "b": 27})

    def test_a_changed_callee_or_architecture_changes_every_kernel(self) -> None:
        self.assembler.count(MODULE.replace(b"f() { ret;", b"f() { trap;"), "sm_90")
        self.assembler.count(MODULE, "sm_120")
        self.assertEqual(self.assembler.assembled, [["a", "b"]] * 3)
