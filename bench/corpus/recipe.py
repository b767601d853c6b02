"""How each kind of compiler is made to produce PTX."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from .toolchain import Toolchain, run, system_program

FRONTENDS = Path(__file__).resolve().with_name("frontends.py")
INDUCTOR = FRONTENDS.with_name("inductor.py")


class Corpus:
    """A file reaches `ptx/` only once ptxas has accepted it, so an interrupted build can be run again."""

    def __init__(self, folder: Path, tools: Toolchain, is_wanted: Callable[[str], bool]) -> None:
        self.tools = tools
        self.is_wanted = is_wanted
        self.names: list[str] = []
        self.set_of: dict[str, str] = {}
        self.ptx, self.llvm_ir, self.scratch = folder / "ptx", folder / "ll", folder / ".tmp"
        for subfolder in self.ptx, self.llvm_ir, self.scratch:
            subfolder.mkdir(parents=True, exist_ok=True)

    def files(self) -> list[Path]:
        return [self.ptx / f"{name}.ptx" for name in sorted(self.names)]

    def add_set(self, set_name: str, projects: Iterable[Callable[["Corpus"], None]]) -> None:
        first = len(self.names)
        for add_project in projects:
            add_project(self)
        self.set_of.update(dict.fromkeys(self.names[first:], set_name))

    def source(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.write_text(text)
        return path

    def add(self, name: str, write_ptx: Callable[[Path], object]) -> None:
        if not self.is_wanted(name):
            return
        self.names.append(name)
        final = self.ptx / f"{name}.ptx"
        if final.exists():
            return
        print(f"building {name}", file=sys.stderr)
        draft = self.scratch / final.name
        write_ptx(draft)
        arch = "sm_90a" if re.search(r"\.target\s+sm_90a", draft.read_text()) else "sm_90"
        run(self.tools.cuda / "bin/ptxas", f"-arch={arch}", draft, "-o", draft.with_suffix(".cubin"))
        draft.rename(final)

    def nvcc(self, name: str, source: Path, *flags: str) -> None:
        def write_ptx(out: Path) -> None:
            system_program("g++", "g++")
            common = ["-ptx", "-arch=sm_90", "-std=c++17", "-w", "--expt-relaxed-constexpr"]
            run(self.tools.cuda / "bin/nvcc", *common, "-I", self.tools.stubs, *flags, source, "-o", out)

        self.add(name, write_ptx)

    def clang(self, version: int, name: str, source: Path, *flags: str, also_llc: int | None = None) -> None:
        """Adds clangVERSION-NAME and, from the same LLVM IR, llcALSO_LLC-NAME."""
        ir = self.llvm_ir / f"clang{version}-{name}.ll"

        def write_ptx(llvm: int, out: Path) -> None:
            if not ir.exists():
                self.cuda_to_ir(version, source, *flags).rename(ir)
            llc = system_program(f"llc-{llvm}", f"llvm-{llvm}")
            run(llc, "-O3", "-mcpu=sm_90", "-mattr=+ptx83", "-fp-contract=fast", ir, "-o", out)

        self.add(f"clang{version}-{name}", partial(write_ptx, version))
        if also_llc:
            self.add(f"llc{also_llc}-{name}", partial(write_ptx, also_llc))

    def cuda_to_ir(self, version: int, source: Path, *flags: str) -> Path:
        system_program("g++", "g++")
        clang = system_program(f"clang++-{version}", f"clang-{version}")
        cuda, out = self.tools.cuda, self.scratch / f"{source.stem}.ll"
        options = ["-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90", f"--cuda-path={cuda}"]
        options += ["--cuda-feature=+ptx83", "-std=c++17", "-O3", "-w", "-include", "cassert"]
        options += ["-I", str(self.tools.stubs), "-I", str(cuda / "include/cccl")]
        if version < 22:
            options.append("-D_NV_RSQRT_SPECIFIER=")
        run(clang, *options, *flags, "-S", "-emit-llvm", source, "-o", out)
        return out

    def embedded(self, name: str, library: Path, number: int) -> None:
        """Adds one of a library's sm_90 modules, by cuobjdump's numbering."""

        def write_ptx(out: Path) -> None:
            modules = self.scratch / library.name
            if not modules.exists():
                part = self.scratch / f"{library.name}.part"
                part.mkdir(exist_ok=True)
                run(self.tools.cuda / "bin/cuobjdump", "-arch", "sm_90", "-xptx", "all", library, folder=part)
                part.rename(modules)
            shutil.copy(next(modules.glob(f"*.{number}.sm_90.ptx")), out)

        self.add(name, write_ptx)

    def shipped(self, name: str, path: Path) -> None:
        self.add(name, partial(shutil.copy, path))

    def run_python(self, script: Path, *arguments: str | Path, **variables: str) -> None:
        environment = {
            **os.environ,
            "TRITON_CACHE_DIR": str(self.scratch / "triton"),
            "TRITON_HOME": str(self.scratch),
            "TORCHINDUCTOR_CACHE_DIR": str(self.scratch / "inductor"),
            "WARP_CACHE_PATH": str(self.scratch / "warp"),
            "PYTHONHASHSEED": "0",
            **variables,
        }
        run(self.tools.python, script, *arguments, folder=self.scratch, environment=environment)

    def frontend(self, name: str, compiler: str, **inputs: object) -> None:
        """Adds what one of the compilers in frontends.py makes of `inputs`."""
        self.add(name, partial(self.run_python, FRONTENDS, compiler, json.dumps(inputs, default=str)))

    def inductor(self, name: str, programs: str) -> None:
        self.add(name, lambda out: self.run_python(INDUCTOR, programs, out, **self.tools.torch_environment()))

    def triton(self, name: str, file: Path, kernel: str, parameters: Mapping[str, str | int | None]) -> None:
        ir = self.llvm_ir / f"{name}.ll"
        if self.is_wanted(name) and not ir.exists():
            (self.ptx / f"{name}.ptx").unlink(missing_ok=True)
        self.frontend(name, "triton", file=file, kernel=kernel, parameters=parameters, ir=ir)
