"""Runs ptx-opt, ptxas and nvdisasm."""

import functools
import hashlib
import json
import subprocess
import tempfile
from pathlib import Path

from . import sass

# Raise this when `sass` counts differently, so that cached counts are not used.
COUNTING_VERSION = 1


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


class Assembler:
    def __init__(self, programs: Path, cache: Path) -> None:
        self.ptxas = programs / "ptxas"
        self.nvdisasm = programs / "nvdisasm"
        self.cache = cache
        self.versions = run(self.ptxas, "--version").stdout + run(self.nvdisasm, "--version").stdout
        cache.mkdir(parents=True, exist_ok=True)

    def assemble(self, ptx: bytes, arch: str) -> tuple[str, str]:
        """The log of ptxas, and the listing of nvdisasm."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "in.ptx").write_bytes(ptx)
            log = run(self.ptxas, "-v", f"-arch={arch}", "in.ptx", "-o", "out.cubin", folder=folder).stderr
            listing = run(self.nvdisasm, "-c", folder / "out.cubin").stdout
        return log.decode(), listing.decode()

    def count(self, ptx: bytes, arch: str) -> dict[str, sass.Kernel]:
        key = b"\0".join([f"{COUNTING_VERSION} {arch}".encode(), self.versions, ptx])
        entry = self.cache / f"{hashlib.sha256(key).hexdigest()}.json"
        if not entry.exists():
            kernels = sass.count_kernels(*self.assemble(ptx, arch))
            # Renamed into place, so that no other run sees half an entry.
            with tempfile.NamedTemporaryFile("w", dir=self.cache, suffix=".part", delete=False) as part:
                json.dump(kernels, part)
            Path(part.name).replace(entry)
        return {name: sass.Kernel(*counts) for name, counts in json.loads(entry.read_text()).items()}


def build_optimizer(workspace: Path) -> Path:
    """Asks cargo where the program is, because its settings can move the target folder."""
    command = ["cargo", "build", "--release", "--locked", "--bin", "ptx-opt"]
    command.append("--message-format=json-render-diagnostics")
    messages = map(json.loads, subprocess.check_output(command, cwd=workspace).splitlines())
    [program] = [message["executable"] for message in messages if message.get("executable")]
    return Path(program)


# Without --measure, one run serves every architecture.
@functools.cache
def optimize(program: Path, ptx: bytes, *flags: str) -> bytes:
    return run(program, "-j1", *flags, stdin=ptx).stdout
