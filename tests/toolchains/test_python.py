"""The installed Python package."""

import json
import pickle
import re
import sys
import threading
import typing

import ptx_opt
from support import OURS, ROOT, InFolder

EXAMPLE = ROOT / "examples/bytes-to-floats.ptx"
COPY = ROOT / "examples/assume/copy-four.ptx"
ALIGNED = ["param0 % 16 == 0", "param1 % 16 == 0"]
TYPED_USE = """
import ptx_opt
text: str = ptx_opt.optimize("", assume=["param0 == 0"], expect=["param1 == 0"])
bits: str = ptx_opt.explain(b"")["values"][0]["bits"]
ptx_opt.triton.enable()
wrong: str = ptx_opt.optimize(b"")
"""


class Python(InFolder):
    def test_it_gives_what_the_command_does(self):
        printed = self.run_here(OURS, COPY, "--assume", "param0 % 16 == 0").stdout
        self.assertEqual(ptx_opt.optimize(COPY.read_text(), assume=["param0 % 16 == 0"]), printed)
        printed = self.run_here(OURS, "explain", EXAMPLE, "--format", "json").stdout
        self.assertEqual(ptx_opt.explain(EXAMPLE.read_text()), json.loads(printed))
        self.assertEqual(self.run_here(OURS, "--version").stdout, f"ptx-opt {ptx_opt.__version__}\n")
        self.run_here(OURS, "--novel", status=2)
        self.run_here(OURS, "missing.ptx", status=1)

    def test_expected_facts_give_what_the_command_does(self):
        flags = [f"--expect={fact}" for fact in ALIGNED]
        optimized = ptx_opt.optimize(COPY.read_text(), expect=ALIGNED)
        self.assertEqual(optimized, self.run_here(OURS, COPY, *flags).stdout)
        self.assertTrue("ld.global.v4" in optimized and "assumes" not in optimized)
        printed = self.run_here(OURS, "explain", COPY, "--format", "json", *flags).stdout
        self.assertEqual(ptx_opt.explain(COPY.read_text(), expect=ALIGNED), json.loads(printed))

    def test_an_error_names_its_fact(self):
        for job in ptx_opt.optimize, ptx_opt.explain:
            with self.assertRaisesRegex(ptx_opt.Error, "^cannot expect `param9 == 1`") as caught:
                job(COPY.read_text(), ALIGNED, expect=["ntid.x == 32", "param9 == 1"])
            self.assertIsNone(caught.exception.line)
            self.assertRaises(TypeError, job, COPY.read_text(), expect="param0 == 0")
        for fact, reason in [
            ("dereferenceable(out, 16)", "no code can test it"),
            ("rows: width != 1", "expected `== N`"),
            ("param2 == 64", "name the argument"),
        ]:
            with self.assertRaisesRegex(ptx_opt.Error, re.escape(f"cannot expect `{fact}`: {reason}")):
                ptx_opt.triton.enable(expect=[fact])
        self.assertRaises(TypeError, ptx_opt.triton.enable, expect="width == 64")

    def test_a_batch_outlives_a_file_that_exhausts_memory(self):
        body = "not.b32 x,x;" * 1_000_000
        (self.folder / "greedy.ptx").write_text(
            f".version 8.0 .target sm_90 .func (.reg .b32 x) f() {{{body}}}"
        )
        capped = ["bash", "-c", 'ulimit -c 0 -v 200000; exec "$@"', "bash"]
        done = self.run_here(*capped, OURS, "greedy.ptx", EXAMPLE, "--out-dir", "out", status=1)
        self.assertIn("greedy.ptx: error: the optimizer died", done.stderr)
        self.assertEqual(
            (self.folder / "out" / EXAMPLE.name).read_text(), ptx_opt.optimize(EXAMPLE.read_text())
        )

    def test_any_bytes_survive(self):
        original = b"\xef\xbb\xbf// \xff\r\n" + EXAMPLE.read_bytes() + b"\0"
        optimized = ptx_opt.optimize(original)
        self.assertTrue(optimized.startswith(b"// \xff\r\n") and b"and.b32" not in optimized)
        as_text = ptx_opt.optimize(original.decode(errors="surrogateescape"))
        self.assertEqual(as_text.encode(errors="surrogateescape"), optimized)

    def test_errors_have_their_place(self):
        with self.assertRaises(ptx_opt.Error) as caught:
            ptx_opt.optimize(".version 8.0 .target sm_90\n.func f() { mov.u32 x, 1; }")
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((error.line, error.column), (2, 21))
        self.assertTrue(str(error).startswith("2:21: `x` is written"))
        with self.assertRaises(ptx_opt.Error) as caught:
            ptx_opt.explain(EXAMPLE.read_text(), function="missing")
        self.assertIsNone(caught.exception.line)
        self.assertRaises(ptx_opt.Error, ptx_opt.triton.enable, ["nonsense"])
        self.assertRaises(TypeError, ptx_opt.optimize, EXAMPLE.read_text(), "param0 == 0")
        self.assertRaises(ValueError, ptx_opt.optimize, EXAMPLE.read_text(), threads=0)

    def test_other_threads_run_meanwhile(self):
        body = "add.u32 x, x, y; xor.b32 y, y, x;" * 2000
        text = f".version 8.0 .target sm_90 .func (.reg .b32 x) f(.reg .b32 y) {{ {body} }}"
        # With so long an interval, this thread runs again only if the other lets go of the GIL.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        for job in ptx_opt.optimize, ptx_opt.explain:
            results = []
            worker = threading.Thread(target=lambda into, job: into.append(job(text)), args=(results, job))
            worker.start()
            results_meanwhile = len(results)
            worker.join()
            self.assertEqual((results_meanwhile, len(results)), (0, 1))

    def test_the_types_are_shipped(self):
        (self.folder / "use.py").write_text(TYPED_USE)
        report = self.run_here(sys.executable, "-m", "mypy", "--strict", "use.py", status=1).stdout
        self.assertEqual([line[:15] for line in report.splitlines()], ["use.py:6: error", "Found 1 error i"])

    def test_the_types_have_every_field(self):
        def check(value, kind):
            if typing.is_typeddict(kind):
                seen.add(kind.__name__)
                self.assertEqual(value.keys(), kind.__annotations__.keys())
                for name, field in kind.__annotations__.items():
                    check(value[name], field)
            elif typing.get_origin(kind) is list:
                for item in value:
                    check(item, typing.get_args(kind)[0])
            elif options := typing.get_args(kind):
                check(value, options[value is None])
            else:
                self.assertIsInstance(value, kind)

        seen = set()
        for file in COPY, ROOT / "tests/ptx/explained.ptx", ROOT / "tests/ptx/rewritten/syntax.ptx":
            check(ptx_opt.explain(file.read_bytes()), ptx_opt.Explanation)
        check(ptx_opt.explain(COPY.read_bytes(), expect=ALIGNED), ptx_opt.Explanation)
        self.assertEqual(len(seen), 13, seen)
