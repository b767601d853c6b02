"""Writes single kernels out, to be compared with diff."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from . import ptx, sass
from .trial import Trial


def folder_name(kernel: str) -> str:
    """Mangled names can be longer than a file name may be."""
    if len(kernel) <= 80:
        return kernel
    return f"{kernel[:71]}-{hashlib.sha256(kernel.encode()).hexdigest()[:8]}"


def write_kernels(trial: Trial, file: Path, wanted: re.Pattern[str], root: Path) -> Iterator[Path]:
    text, arch = ptx.fit(file.read_bytes(), trial.arch)
    names = [name for name in ptx.kernels(text) if wanted.search(name)]
    if not names:
        return
    optimized = trial.optimize(text, arch)
    before, after = trial.assembler.assemble(text, arch), trial.assembler.assemble(optimized, arch)
    versions = {name: (before[name], after[name]) for name in names}
    sides, sources = (
        ["before", "measured" if trial.measure else "after"],
        [*map(ptx.kernels, (text, optimized))],
    )
    for name in names:
        folder = root / trial.arch / file.stem / folder_name(name)
        folder.mkdir(parents=True, exist_ok=True)
        profiles = trial.interpreter.profile(text, versions, name)
        # The run with --measure follows one without, which has written the original.
        for index in [1] if trial.measure else [0, 1]:
            code = sass.sections(trial.assembler.listing(versions[name][index]))[name]
            contents = {
                "ptx": sources[index][name],
                "sass": sass.without_addresses(code),
                "counts": profiles[index],
            }
            for suffix, content in contents.items():
                path = folder / f"{sides[index]}.{suffix}"
                path.write_text(content)
                yield path
