"""The C library, static and shared, and its example with NVRTC."""

import os
from pathlib import Path

import ptx_opt
from support import CUDA, HERE, ROOT, InFolder

LIBRARIES = Path(os.environ["PTX_OPT_C_LIBRARIES"])
COMPILE = [
    "cc",
    "-std=c99",
    "-Wall",
    "-Wextra",
    "-Werror",
    f"-I{ROOT / 'bindings/c/include'}",
    "-o",
    "program",
]
SHARED = [f"-L{LIBRARIES}", "-lptxopt", f"-Wl,-rpath,{LIBRARIES}"]
STATIC = [LIBRARIES / "libptxopt.a", "-lm", "-lpthread", "-ldl"]


class C(InFolder):
    def test_both_libraries(self):
        for library in SHARED, STATIC:
            self.run_here(*COMPILE, HERE / "c_api.c", *library)
            version, ptx = self.run_here("./program").stdout.split("\n", 1)
            self.assertEqual((version, "laneid" in ptx, "and.b32" in ptx), (ptx_opt.__version__, True, False))

    def test_the_example(self):
        nvidia = [f"-isystem{CUDA / 'include'}", f"-L{CUDA / 'lib'}", f"-Wl,-rpath,{CUDA / 'lib'}"]
        nvidia += ["-l:libnvrtc.so.13", "-lnvptxcompiler_static", "-lstdc++", "-lm"]
        self.run_here(*COMPILE, ROOT / "examples/nvrtc/main.c", *SHARED, *nvidia)
        types = "typedef unsigned char uint8_t; typedef long long int64_t;"
        (self.folder / "rows.cu").write_text(
            (HERE / "rows.cu").read_text().replace("#include <cstdint>", types)
        )

        def count(*options):
            self.last = self.run_here("./program", "rows.cu", "out.cubin", *options, PTX_OPT_LOG="log")
            return self.instructions("out.cubin")

        plain = count("--novel")
        self.assertIn("unknown option", self.last.stderr)
        self.assertTrue(count("--assume=param2 == 64") < count() < plain)
        self.assertEqual(self.report()["totals"]["routes"], ["c"])
