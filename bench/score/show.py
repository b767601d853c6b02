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
    # The run with --measure follows one without, which has written the original.
    sides = {} if trial.measure else {"before": text}
    sides["measured" if trial.measure else "after"] = trial.optimize(text, arch)
    for side, module in sides.items():
        _, listing = trial.assembler.assemble(module, arch)
        sources, sections = ptx.kernels(module), sass.sections(listing)
        for name in names:
            folder = root / trial.arch / file.stem / folder_name(name)
            folder.mkdir(parents=True, exist_ok=True)
            for suffix, content in ("ptx", sources[name]), ("sass", sass.without_addresses(sections[name])):
                path = folder / f"{side}.{suffix}"
                path.write_text(content)
                yield path
