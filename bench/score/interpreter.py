"""Runs both versions of each kernel's machine code, with the `compare` example of ptx-opt-sass."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .assembler import Assembled, Assembler
from .cache import digest
from .scores import Execution
from .tools import build_with_cargo, run

Versions = Mapping[str, tuple[Assembled, Assembled]]


def build_interpreter(workspace: Path) -> Path:
    return build_with_cargo(workspace, "--package", "ptx-opt-sass", "--example", "compare")


def sharing_listings(versions: Versions) -> list[list[str]]:
    groups = defaultdict(list)
    for name, (before, after) in versions.items():
        groups[before.listing_key, after.listing_key].append(name)
    return list(groups.values())


@dataclass(frozen=True)
class Interpreter:
    program: Path
    assembler: Assembler

    def run(self, original: bytes, versions: Versions, names: Sequence[str], *flags: str) -> str:
        """What the program prints for kernels that share both their listings."""
        before, after = map(self.assembler.listing, versions[names[0]])
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = {"before.ptx": original, "before.sass": before.encode(), "after.sass": after.encode()}
            for file, content in files.items():
                (folder / file).write_bytes(content)
            only = f"^(?:{'|'.join(map(re.escape, names))})$"
            return run(self.program, *files, "--only", only, *flags, folder=folder).stdout.decode()

    def compare(self, original: bytes, versions: Versions) -> dict[str, Execution]:
        cache, identity = self.assembler.cache, digest(self.program.read_bytes())
        keys = {name: digest(identity, before.key, after.key) for name, (before, after) in versions.items()}
        for names in sharing_listings({name: it for name, it in versions.items() if keys[name] not in cache}):
            results = json.loads(self.run(original, versions, names))
            for name in names:
                cache[keys[name]] = json.dumps(results[name])
        return {name: Execution.from_json(json.loads(cache[key])) for name, key in keys.items()}

    def profile(self, original: bytes, versions: Versions, name: str) -> tuple[str, str]:
        """Each instruction with how often it ran in the first launch, before and after."""
        printed = self.run(original, versions, [name], "--profile")
        before, title, after = printed.partition(f"{name} after:")
        return before, title + after

    def profiles(self, original: bytes, versions: Versions) -> str:
        """The same for all kernels, in one text."""
        return "".join(
            self.run(original, versions, names, "--profile") for names in sharing_listings(versions)
        )
