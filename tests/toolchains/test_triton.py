"""A kernel's machine code shrinks through Triton. Each test has one cache, which must not mix versions up."""

import shlex
import sys

import ptx_opt
from support import HERE, InFolder

ENABLE = "import ptx_opt; ptx_opt.triton.enable()"
FIXED_WIDTH = "rows:width == 64"
OTHER_HOOK = """
def hook(*arguments):
    print("stages" if arguments else "key")
    return "other", "other"
triton.knobs.runtime.add_stages_inspection_hook = hook
"""
DYING_WORKER = "ptx_opt._worker.command_line = lambda: ['sh', '-c', 'kill -KILL $$']"
BAD_OUTPUT = """
ptx_opt._jit.Module.optimize = lambda it, *_, **__: ptx_opt._jit.Result(it.ptx.replace(b"ret;", b"novel;"), None)
"""
RELEASE = "print(triton.backends.nvidia.compiler.get_ptxas(int(sys.argv[1])).version)"
RENAMED = "function = renamed; signature['größe_宽'] = signature.pop('width')"
FROZEN = "sys.frozen = True"


class Triton(InFolder):
    # Those that choose another Triton.
    variables = ()

    def cubin(self, *statements, capability=90, **environment):
        environment.update(self.variables)
        command = [sys.executable, HERE / "triton_kernel.py", str(capability), "out.cubin", *statements]
        self.last = self.run_here(*command, TRITON_CACHE_DIR=self.folder / "cache", **environment)
        return (self.folder / "out.cubin").read_bytes()

    def compile(self, *statements, **environment):
        self.cubin(*statements, **environment)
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

    def test_a_frozen_program_optimizes_in_its_own_process(self):
        self.assertLess(self.compile(FROZEN, ENABLE, DYING_WORKER), self.compile())

    def test_measuring_is_logged(self):
        measured = self.compile("import ptx_opt; ptx_opt.triton.enable(measure=True)", PTX_OPT_LOG="log")
        [kernel] = self.report()["functions"]
        self.assertEqual((kernel["route"], kernel["source"]), ("triton", str(HERE / "triton_kernel.py")))
        self.assertEqual(kernel["measured"]["instructions"], [self.compile(), measured])

    def test_facts_name_any_argument(self):
        facts = ["dereferenceable(source, 4096)", "re*:größe_宽 == 64"]
        self.compile(RENAMED, f"import ptx_opt; ptx_opt.triton.enable({facts!r})")
        assumed = [
            it.split(": ", 1)[1]
            for it in (self.folder / "out.ptx").read_text().splitlines()
            if "assumes" in it
        ]
        self.assertEqual(assumed, ["dereferenceable(param0, 4096)", "re*:param2 == 64"])

    def test_only_a_fact_that_can_never_match_gets_a_warning(self):
        fixed = "signature['width'] = 'constexpr'; constants['width'] = 1"
        facts = [FIXED_WIDTH, "rows:widht == 64", "other:widht == 64"]
        self.compile(fixed, f"import ptx_opt; ptx_opt.triton.enable(expect={facts!r})", PTX_OPT_LOG="log")
        self.assertEqual(self.last.stderr.count("RuntimeWarning: ptx-opt"), 1)
        [warning] = self.report()["warnings"]
        self.assertRegex(warning["text"], "`rows:widht == 64`.* source, out, width")

    def stand_ins(self, **environment):
        environment.update(self.variables)
        exports = self.run_here(
            sys.executable, "-m", "ptx_opt.triton_stand_in", "stand in", **environment
        ).stdout
        return dict(shlex.split(line)[1].split("=", 1) for line in exports.splitlines())

    def test_each_stand_in_leads_to_the_assembler_of_triton(self):
        ours = self.stand_ins(**self.stand_ins())
        for capability in 70, 90, 100:
            codes, releases = set(), set()
            for environment in {}, ours, ours | {"PTX_OPT_FLAGS": "--assume 'param2 == 64'"}:
                codes.add(self.cubin(RELEASE, capability=capability, **environment))
                releases.add(self.last.stdout)
            self.assertEqual((len(codes), len(releases)), (3, 1), capability)

    def test_misspelt_flags_show_in_the_log(self):
        self.compile(**self.stand_ins(), PTX_OPT_FLAGS="--mesure", PTX_OPT_LOG="log")
        [passed_over] = self.report()["passed_over"]
        self.assertIn("--mesure", passed_over["text"])
        self.assertEqual(passed_over["places"][0]["source"], str(HERE / "triton_kernel.py"))
