"""A kernel's machine code shrinks through Numba, Warp and CuPy. Each test has one cache, which must not mix versions up."""

import sys

from support import CUDA, HERE, InFolder

CACHES = ["NUMBA_CACHE_DIR", "WARP_CACHE_PATH", "CUPY_CACHE_DIR"]


class Hooks(InFolder):
    def compile(self, framework, *statements, out="out.cubin", status=0, **environment):
        """The number of machine instructions, and whether it was a hit or a miss."""
        environment |= dict.fromkeys(CACHES, self.folder / "cache") | {"PTX_OPT_LOG": self.folder / "log"}
        command = [sys.executable, HERE / "jit_kernels.py", framework, out, *statements]
        self.last = self.run_here(*command, status=status, **environment)
        if status != 0:
            return None
        self.assertNotIn("ptx-opt", self.last.stderr)
        if out.endswith(".ptx"):
            self.run_here(CUDA / "bin/ptxas", "-arch=sm_90", out, "-o", "out.cubin")
        return self.instructions("out.cubin"), self.last.stdout.split()[-1]

    def check(self, framework, *statements, **options):
        def compile_after(*switches):
            return self.compile(framework, *statements, *switches, **options)

        enable = f"ptx_opt.{framework}.enable"
        (plain, _), (optimized, first) = compile_after(), compile_after(f"{enable}()")
        # A fast path makes it longer, so the count of what is executed comes below.
        self.assertNotEqual(optimized, plain)
        self.assertEqual((first, compile_after(f"{enable}()")), ("miss", (optimized, "hit")))
        self.assertEqual(compile_after(f"{enable}()", f"ptx_opt.{framework}.disable()"), (plain, "hit"))
        [kernel] = [it for it in self.report()["functions"] if it["is_kernel"]]
        self.assertEqual((kernel["route"], kernel["is_changed"]), (framework, True))

        self.assertEqual(compile_after(f"{enable}(measure=True)")[1], "miss")
        self.assertLess(self.report()["totals"]["counted"]["ratio"], 1)
        assuming, use = compile_after(f"{enable}(['ntid.x == 32', 'nctaid.y == 1'])")
        self.assertEqual((assuming < optimized, use), (True, "miss"))

    def test_numba(self):
        self.check("numba")

    def test_numba_without_lto(self):
        self.check("numba", "options['lto'] = False")

    def test_numba_leaves_what_is_linked_with_other_code(self):
        (self.folder / "more.ptx").write_text(
            ".version 8.0 .target sm_90 .address_size 64 .visible .func f() { ret; }"
        )
        linked = "options['link'] = ['more.ptx']"
        self.assertEqual(
            self.compile("numba", linked, "ptx_opt.numba.enable()"), self.compile("numba", linked)
        )
        self.assertIn("linked", self.report()["passed_over"][0]["text"])

    def test_without_ptxas_enabling_says_what_to_install(self):
        self.compile("numba", "ptx_opt._toolkit._folders = list", "ptx_opt.numba.enable()", status=1)
        self.assertIn("pip install 'nvidia-cuda-nvcc==13.5.*'", self.last.stderr)

    def test_warp_with_ptx(self):
        self.check("warp", out="out.ptx")

    def test_warp_with_a_cubin(self):
        self.check("warp")

    def test_warp_modules_that_are_built_ahead_of_time_keep_their_names(self):
        for folder, statements in ("plain", []), ("ours", ["ptx_opt.warp.enable()"]):
            self.compile("warp", f"options['module_dir'] = {folder!r}", *statements)
        plain, ours = (
            {it.name: it.read_bytes() for it in (self.folder / name).glob("*.cubin")}
            for name in ("plain", "ours")
        )
        self.assertTrue(plain.keys() == ours.keys() and plain != ours)

    def test_a_ptxas_of_another_release_is_refused(self):
        old = CUDA.parents[1] / "triton/backends/nvidia/bin/ptxas"
        self.compile("cupy", "ptx_opt.cupy.enable()", status=1, PTX_OPT_PTXAS=old)
        self.assertIn("there is no ptxas for CUDA 13.5", self.last.stderr)

    def test_cupy(self):
        self.check("cupy")

    def test_cupy_passes_its_options_to_ptxas(self):
        self.compile("cupy", "options = ['-Xptxas=-O0']", "ptx_opt.cupy.enable()")
        self.assertEqual(self.report()["passed_over"][0]["text"], "it is a debug build")
