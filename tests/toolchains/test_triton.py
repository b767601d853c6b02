"""A kernel's machine code shrinks through Triton. Each test has one cache, which must not mix versions up."""

import sys

import ptx_opt
from support import CUDA, HERE, InFolder

ENABLE = "import ptx_opt; ptx_opt.triton.enable()"
FIXED_WIDTH = "rows:width == 64"
OTHER_HOOK = """
def hook(*arguments):
    print("stages" if arguments else "key")
    return "other", "other"
triton.knobs.runtime.add_stages_inspection_hook = hook
"""
DYING_WORKER = "ptx_opt._worker.command_line = lambda: ['sh', '-c', 'kill -KILL $$']"
BAD_OUTPUT = "ptx_opt.triton.optimize_apart = lambda ptx, *options: ptx.replace('ret;', 'novel;')"


class Triton(InFolder):
    def compile(self, *statements, capability=90, **environment):
        command = [sys.executable, HERE / "triton_kernel.py", str(capability), "out.cubin", *statements]
        self.last = self.run_here(*command, TRITON_CACHE_DIR=self.folder / "cache", **environment)
        return self.instructions("out.cubin")

    def test_the_hook(self):
        plain, optimized = self.compile(), self.compile(ENABLE)
        assuming = self.compile(ENABLE, f"ptx_opt.triton.enable([{FIXED_WIDTH!r}, 'other:out == 0'])")
        self.assertNotIn("ptx-opt", self.last.stderr)
        self.assertLess(optimized, plain)
        self.assertLess(assuming, optimized)
        self.assertEqual(self.compile(ENABLE, ENABLE, "ptx_opt.triton.disable()"), plain)

    def test_expected_facts_add_a_copy_and_are_in_the_cache_key(self):
        def ptx(*facts):
            self.compile(f"import ptx_opt; ptx_opt.triton.enable(expect={facts!r})")
            self.assertNotIn("ptx-opt", self.last.stderr)
            return (self.folder / "out.ptx").read_text()

        general, versioned = ptx(), ptx(FIXED_WIDTH, "other:out == 0")
        self.assertEqual(versioned.count("st.global"), 2 * general.count("st.global"))
        self.assertNotIn("assumes", versioned)
        self.assertNotIn(ptx("rows:width == 32"), [general, versioned])

    def test_an_earlier_hook_still_runs(self):
        both = self.compile(OTHER_HOOK, ENABLE)
        self.assertEqual(self.last.stdout.split(), ["key", "stages"])
        self.assertLess(both, self.compile(OTHER_HOOK))

    def test_a_replaced_hook_does_nothing(self):
        chained = "r = triton.knobs.runtime; old = r.add_stages_inspection_hook"
        chained += "; r.add_stages_inspection_hook = lambda *arguments: old(*arguments)"
        assuming = f"import ptx_opt; ptx_opt.triton.enable([{FIXED_WIDTH!r}])"
        self.assertEqual(self.compile(assuming, chained, ENABLE), self.compile(ENABLE))

    def test_a_fact_follows_its_argument_when_another_is_left_out(self):
        fixed = "signature['width'] = 'constexpr'; constants['width'] = 1"
        self.compile(fixed, f"import ptx_opt; ptx_opt.triton.enable([{FIXED_WIDTH!r}, 'out % 16 == 0'])")
        assumed = [line for line in (self.folder / "out.ptx").read_text().splitlines() if "assumes" in line]
        self.assertEqual(assumed, ["// ptx-opt assumes: param1 % 16 == 0"])
        self.assertRaisesRegex(ptx_opt.Error, "name the argument", ptx_opt.triton.enable, ["param2 == 64"])

    def test_a_fact_that_does_not_fit_only_warns(self):
        self.compile("import ptx_opt; ptx_opt.triton.enable(['width == 1', 'width == 2'])")
        self.assertIn("ptx-opt leaves `rows` as it was: cannot assume", self.last.stderr)

    def test_no_failure_of_ours_ends_the_program(self):
        plain = self.compile()
        for fault, reason in (DYING_WORKER, "the optimizer died"), (BAD_OUTPUT, "ptxas failed"):
            self.assertEqual(self.compile(ENABLE, fault, TRITON_ALWAYS_COMPILE=1), plain)
            self.assertIn(f"ptx-opt leaves `rows` as it was: {reason}", self.last.stderr)

    def test_the_stand_in(self):
        link, real = self.link_named_ptxas(), CUDA / "bin/ptxas"
        for capability, variable in (80, "TRITON_PTXAS_PATH"), (90, "TRITON_PTXAS_BLACKWELL_PATH"):
            ours = {variable: link, "PTX_OPT_PTXAS": real}
            plain = self.compile(capability=capability, **{variable: real})
            optimized = self.compile(capability=capability, **ours)
            assuming = self.compile(capability=capability, **ours, PTX_OPT_FLAGS="--assume 'param2 == 64'")
            self.assertLess(optimized, plain)
            self.assertLess(assuming, optimized)
