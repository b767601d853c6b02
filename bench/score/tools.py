"""Builds and runs programs."""

import functools
import json
import subprocess
from pathlib import Path


class ToolError(Exception):
    def __init__(self, program: str, status: int, messages: str) -> None:
        super().__init__(f"{program} exited with {status}: {messages.strip()}")
        self.was_killed = status < 0
        self.messages = messages


def run(
    program: Path, *arguments: str | Path, stdin: bytes = b"", folder: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run([program, *arguments], input=stdin, cwd=folder, capture_output=True, check=False)
    if done.returncode:
        raise ToolError(program.name, done.returncode, done.stderr.decode(errors="replace"))
    return done


def build_with_cargo(workspace: Path, *target: str) -> Path:
    """Asks cargo where the program is, because its settings can move the target folder."""
    command = ["cargo", "build", "--release", "--locked", *target]
    command.append("--message-format=json-render-diagnostics")
    messages = map(json.loads, subprocess.check_output(command, cwd=workspace).splitlines())
    [program] = [message["executable"] for message in messages if message.get("executable")]
    return Path(program)


def build_optimizer(workspace: Path) -> Path:
    return build_with_cargo(workspace, "--bin", "ptx-opt")


# Without --measure, one run serves every architecture.
@functools.cache
def optimize(program: Path, ptx: bytes, *flags: str) -> bytes:
    return run(program, "-j1", *flags, stdin=ptx).stdout
