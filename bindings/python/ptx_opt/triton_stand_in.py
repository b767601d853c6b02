"""Prints the shell commands that put stand-ins for `ptxas` in front of Triton, so that no code has to change.

Use it as: eval "$(python -m ptx_opt.triton_stand_in DIR)"
"""

import argparse
import importlib
import shlex
from pathlib import Path

from . import _worker

# Triton has an assembler for older GPUs, and one for newer ones.
_KNOBS = {"TRITON_PTXAS_PATH": "ptxas", "TRITON_PTXAS_BLACKWELL_PATH": "ptxas_blackwell"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ptx_opt.triton_stand_in", description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path, help="where to write the stand-ins")
    folder = parser.parse_args().folder.absolute()
    knobs = importlib.import_module("triton.knobs").nvidia
    for variable, knob in _KNOBS.items():
        real, script = Path(getattr(knobs, knob).path).absolute(), folder / knob
        # In a second run, Triton names the script itself.
        if real != script:
            command = shlex.join([*_worker.command_line(), "ptxas"])
            try:
                folder.mkdir(parents=True, exist_ok=True)
                script.write_text(f'#!/bin/sh\nPTX_OPT_PTXAS={shlex.quote(str(real))} exec {command} "$@"\n')
                script.chmod(0o755)
            except OSError as error:
                parser.exit(1, f"error: {error}\n")
        print(f"export {variable}={shlex.quote(str(script))}")


if __name__ == "__main__":
    main()
