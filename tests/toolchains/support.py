"""What the tests of this folder share. They run in the environment of tests/run.py."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CUDA = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"
OURS = Path(sys.executable).with_name("ptx-opt")


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with space ")))

    def run_here(self, *command, status=0, **environment):
        environment = {**os.environ, **{name: str(value) for name, value in environment.items()}}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def report(self):
        """Of the builds that ran with `PTX_OPT_LOG=self.folder / "log"`."""
        return json.loads(self.run_here(OURS, "report", "log", "--format=json").stdout)

    def link_named_ptxas(self):
        (self.folder / "ptxas").symlink_to(OURS)
        return self.folder / "ptxas"

    def instructions(self, binary):
        """How many machine instructions a cubin, an object or a program has."""
        path = f"{CUDA / 'bin'}{os.pathsep}{os.environ['PATH']}"
        listing = self.run_here(CUDA / "bin/cuobjdump", "-sass", binary, PATH=path).stdout
        opcodes = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+\s+)?([A-Z]\w*)", listing)
        self.assertTrue(opcodes)
        return sum(opcode != "NOP" for opcode in opcodes)
