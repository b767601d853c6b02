"""Runs ptxas and nvdisasm, on only the kernels that no earlier run has assembled."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from . import ptx, sass
from .cache import Cache, digest
from .tools import run

# Raise this when `sass` counts differently, so that cached counts are not used.
COUNTING_VERSION = 2
# The interpreter needs the data sections too, and nobody needs the slow analysis of data flow.
NVDISASM_FLAGS = ["-ndf"]


class Assembled(NamedTuple):
    key: str
    listing_key: str
    counts: sass.Kernel


class Assembler:
    def __init__(self, programs: Path, cache: Path) -> None:
        self.ptxas = programs / "ptxas"
        self.nvdisasm = programs / "nvdisasm"
        self.cache = Cache(cache)
        versions = run(self.ptxas, "--version").stdout, run(self.nvdisasm, "--version").stdout
        self.identity = digest(*versions, *NVDISASM_FLAGS, str(COUNTING_VERSION))

    def run_tools(self, text: bytes, arch: str, flags: Sequence[str]) -> tuple[str, str]:
        """The log of ptxas, and the listing of nvdisasm."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "in.ptx").write_bytes(text)
            done = run(self.ptxas, "-v", f"-arch={arch}", *flags, "in.ptx", "-o", "out.cubin", folder=folder)
            listing = run(self.nvdisasm, *NVDISASM_FLAGS, folder / "out.cubin").stdout
        return done.stderr.decode(), listing.decode()

    def assemble(self, text: bytes, arch: str) -> dict[str, Assembled]:
        """A kernel's code depends on its own text and on what lies outside all kernels, such as callees."""
        kernels, surroundings = ptx.split(text)
        common = digest(self.identity, arch, surroundings)
        keys = {name: digest(common, kernel) for name, kernel in kernels.items()}
        missing = [name for name, key in keys.items() if key not in self.cache]
        if missing:
            flags = [f"--entry={','.join(missing)}"] if len(missing) < len(keys) else []
            log, listing = self.run_tools(text, arch, flags)
            listing_key, counts = digest(listing), sass.count_kernels(log, listing)
            self.cache[listing_key] = listing
            for name in missing:
                self.cache[keys[name]] = json.dumps([listing_key, counts[name]])
        return {name: self.recall(key) for name, key in keys.items()}

    def recall(self, key: str) -> Assembled:
        listing_key, counts = json.loads(self.cache[key])
        return Assembled(key, listing_key, sass.Kernel(*counts))

    def listing(self, kernel: Assembled) -> str:
        """It holds the kernels that were assembled together with this one."""
        return self.cache[kernel.listing_key]

    def count(self, text: bytes, arch: str) -> dict[str, sass.Kernel]:
        return {name: kernel.counts for name, kernel in self.assemble(text, arch).items()}
