"""A kernel's machine code shrinks through Triton. Each test has one cache, which must not mix versions up."""

import sys

from support import CUDA, HERE, InFolder

ENABLE = "import ptx_opt; ptx_opt.triton.enable()"
FIXED_WIDTH = "rows:param2 == 64"
OTHER_HOOK = """
def hook(*arguments):
    print("stages" if arguments else "key")
    return "other", "other"
triton.knobs.runtime.add_stages_inspection_hook = hook
"""


class Triton(InFolder):
    def compile(self, *statements, capability=90, **environment):
        command = [sys.executable, HERE / "triton_kernel.py", str(capability), "out.cubin", *statements]
        self.last = self.run_here(*command, TRITON_CACHE_DIR=self.folder / "cache", **environment)
        return self.instructions("out.cubin")

    def test_the_hook(self):
        plain, optimized = self.compile(), self.compile(ENABLE)
        assuming = self.compile(ENABLE, f"ptx_opt.triton.enable([{FIXED_WIDTH!r}, 'other:param0 == 0'])")
        self.assertNotIn("ptx-opt", self.last.stderr)
        self.assertLess(optimized, plain)
        self.assertLess(assuming, optimized)
        self.assertEqual(self.compile(ENABLE, ENABLE, "ptx_opt.triton.disable()"), plain)

    def test_an_earlier_hook_still_runs(self):
        both = self.compile(OTHER_HOOK, ENABLE)
        self.assertEqual(self.last.stdout.split(), ["key", "stages"])
        self.assertLess(both, self.compile(OTHER_HOOK))

    def test_a_fact_that_does_not_fit_only_warns(self):
        self.compile("import ptx_opt; ptx_opt.triton.enable(['param2 == 1', 'param2 == 2'])")
        self.assertIn("ptx-opt leaves `rows` as it was: cannot assume", self.last.stderr)

    def test_the_stand_in(self):
        link, real = self.link_named_ptxas(), CUDA / "bin/ptxas"
        for capability, variable in (80, "TRITON_PTXAS_PATH"), (90, "TRITON_PTXAS_BLACKWELL_PATH"):
            ours = {variable: link, "PTX_OPT_PTXAS": real}
            plain = self.compile(capability=capability, **{variable: real})
            optimized = self.compile(capability=capability, **ours)
            assuming = self.compile(capability=capability, **ours, PTX_OPT_FLAGS=f"--assume '{FIXED_WIDTH}'")
            self.assertLess(optimized, plain)
            self.assertLess(assuming, optimized)
