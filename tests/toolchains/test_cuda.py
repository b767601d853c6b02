"""A kernel's machine code shrinks through nvcc, CMake and clang."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from unittest import mock

from support import CUDA, HERE, OURS, ROOT, InFolder

NVCC = CUDA / "bin/nvcc"
SCCACHE = ROOT / "target/conda/sccache/bin/sccache"
FIXED_WIDTH = "--assume 'rows:param2 == 64'"
CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.18)
project(rows CUDA)
add_library(rows STATIC rows.cu)
"""
HANGING_COMPILER = """#!/bin/sh
case "$*" in *rows.cu*) echo $$ >next; mv next hung; exec sleep 600; esac
exec g++ "$@"
"""


class Cuda(InFolder):
    def setUp(self):
        super().setUp()
        shutil.copy(HERE / "rows.cu", self.folder)

    def nvcc(self, *launcher, flags=(), **environment):
        done = self.run_here(*launcher, "-arch=sm_90", *flags, "-c", "rows.cu", **environment)
        self.assertEqual(done.stderr, "")
        return self.instructions("rows.o")

    def test_nvcc(self):
        plain = self.nvcc(NVCC)
        on_path = self.nvcc(OURS, "nvcc", PATH=f"{NVCC.parent}{os.pathsep}{os.environ['PATH']}")
        self.assertEqual(self.nvcc(OURS, "nvcc", NVCC, PTX_OPT_PTXAS="/bin/false"), on_path)
        assuming = self.nvcc(OURS, "nvcc", NVCC, PTX_OPT_FLAGS=FIXED_WIDTH)
        self.assertLess(on_path, plain)
        self.assertLess(assuming, on_path)

    def assembled(self, ptx):
        self.run_here(CUDA / "bin/ptxas", "-arch=sm_90", ptx, "-o", "from-ptx.cubin")
        return self.instructions("from-ptx.cubin")

    def embedded(self, binary):
        self.run_here(CUDA / "bin/cuobjdump", "--extract-ptx", "all", binary)
        files = sorted(self.folder.glob("*.sm_*.ptx"))
        self.assertTrue(files)
        counts = [self.assembled(file) for file in files]
        for file in files:
            file.unlink()
        return counts

    def test_all_the_ptx_is_optimized(self):
        optimized = self.nvcc(OURS, "nvcc", NVCC)
        self.assertEqual(self.embedded("rows.o"), [optimized])
        self.run_here(OURS, "nvcc", NVCC, "-arch=sm_90", "-ptx", "rows.cu")
        self.assertEqual(self.assembled("rows.ptx"), optimized)

        virtual = [f"-gencode=arch=compute_{it},code=compute_{it}" for it in (75, 80)]
        flags = {"PTX_OPT_FLAGS": "--stats", "PTX_OPT_LOG": "log"}
        stats = self.run_here(OURS, "nvcc", NVCC, "-t2", *virtual, "-c", "rows.cu", **flags).stderr
        self.assertEqual(self.embedded("rows.o"), [optimized] * 2)
        self.assertIn("rows.cu (compute_75):\nrows: ", stats)
        found = [(it["source"], it["target"], it["is_changed"]) for it in self.report()["functions"]]
        self.assertCountEqual(found, [(str(self.folder / "rows.cu"), it, True) for it in ("sm_75", "sm_80")])

    def test_the_cubin_is_what_ptxas_makes_of_the_kept_ptx(self):
        flags = ["-arch=sm_90", "-cubin", "-keep", "-Xptxas=-v", "-maxrregcount=32", "rows.cu"]
        self.assertEqual(self.run_here(OURS, "nvcc", NVCC, *flags).stderr.count(" registers"), 1)
        self.run_here(NVCC, *flags[:-1], "rows.ptx", "-o", "again.cubin")
        self.assertEqual(*((self.folder / it).read_bytes() for it in ("rows.cubin", "again.cubin")))

    def test_a_wrapper_script(self):
        wrapper = self.folder / "nvcc"
        wrapper.write_text(f'#!/bin/sh\nPATH={NVCC.parent}:$PATH exec nvcc "$@"\n')
        wrapper.chmod(0o755)
        self.assertEqual(self.nvcc(OURS, "nvcc", wrapper), self.nvcc(OURS, "nvcc", NVCC))

    def test_link_time_optimization_gets_a_warning(self):
        done = self.run_here(OURS, "nvcc", NVCC, "-arch=sm_90", "-dlto", "-c", "rows.cu", PTX_OPT_LOG="log")
        self.assertIn("warning: nothing is optimized", done.stderr)
        self.assertIn("-dlto", self.report()["passed_over"][0]["text"])

    def test_what_is_out_of_reach_is_built_as_usual_with_a_warning(self):
        self.run_here(NVCC, "-arch=sm_90", "-ptx", "rows.cu")
        for arguments, reason in {
            "-cubin rows.cu --options-file <(echo -arch=sm_90) -o out": "is a pipe",
            "-arch=sm_90 -ptx rows.cu -o /dev/stdout >out": "not written to a file",
            "-arch=compute_90 -fatbin rows.ptx -o out": "embedded as it is",
        }.items():
            self.run_here("bash", "-c", f"{NVCC} {arguments}")
            plain = (self.folder / "out").read_bytes()
            self.assertIn(reason, self.run_here("bash", "-c", f"ptx-opt nvcc {NVCC} {arguments}").stderr)
            self.assertEqual((self.folder / "out").read_bytes(), plain)

    def test_behind_ccache_we_keep_out_unless_it_cannot_cache(self):
        prefix, variables = self.folder / "optimize", {"CCACHE_DIR": self.folder / "cache"}
        prefix.write_text('#!/bin/sh\nexec ptx-opt nvcc "$@"\n')
        prefix.chmod(0o755)
        # ccache would split the folder's name at its space.
        behind = {"CCACHE_PREFIX": prefix.name, "PATH": f"{os.environ['PATH']}:{self.folder}"}
        done = self.run_here("ccache", NVCC, "-arch=sm_90", "-c", "rows.cu", **behind, **variables)
        self.assertIn("ccache has started us", done.stderr)
        self.assertEqual(self.instructions("rows.o"), self.nvcc(NVCC))
        self.assertEqual(self.nvcc("ccache", OURS, "nvcc", NVCC, **variables), self.nvcc(OURS, "nvcc", NVCC))

    def test_the_estimate_sees_a_gain(self):
        self.nvcc(OURS, "nvcc", NVCC, PTX_OPT_LOG="log")
        self.assertLess(self.report()["totals"]["estimated"]["ratio"], 1)

    def check_cache(self, cache, nvcc):
        (self.folder / "CMakeLists.txt").write_text(CMAKE_LISTS)
        options = [f"-DCMAKE_CUDA_COMPILER={nvcc}", "-DCMAKE_CUDA_ARCHITECTURES=80-virtual;90-real"]

        def build(launcher, flags=""):
            """The machine code, and whether we had any work to do."""
            shutil.rmtree(self.folder / "log", ignore_errors=True)
            self.run_here("cmake", "-B", "build", *options, f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}")
            environment = {"PTX_OPT_FLAGS": flags, "PTX_OPT_LOG": self.folder / "log"}
            self.assertEqual(
                self.run_here("cmake", "--build", "build", "--clean-first", **environment).stderr, ""
            )
            binary = "build/CMakeFiles/rows.dir/rows.cu.o"
            code = [self.instructions(binary), *self.embedded(binary)]
            return code, launcher != cache and self.report()["totals"]["kernels"] > 0

        ours = f"ptx-opt;nvcc;{cache}"
        (plain, _), (optimized, has_worked) = build(cache), build(ours)
        self.assertTrue(has_worked and all(new < old for new, old in zip(optimized, plain, strict=True)))
        self.assertEqual(build(ours), (optimized, False))
        self.assertIn("compiler cache", self.report()["passed_over"][0]["text"])
        assuming, has_worked = build(ours, FIXED_WIDTH)
        self.assertTrue(has_worked and assuming < optimized)
        self.assertEqual(build(cache)[0], plain)

    def test_ccache(self):
        self.enterContext(mock.patch.dict(os.environ, CCACHE_DIR=str(self.folder / "cache")))
        self.check_cache("ccache", NVCC)

    def test_sccache(self):
        places = {"SCCACHE_DIR": self.folder / "cache", "SCCACHE_SERVER_UDS": self.folder / "socket"}
        # It refuses to run otherwise, whatever the compiler.
        places["CARGO_INCREMENTAL"] = 0
        self.enterContext(mock.patch.dict(os.environ, {name: str(path) for name, path in places.items()}))
        self.run_here(SCCACHE, "--start-server")
        self.addCleanup(self.run_here, SCCACHE, "--stop-server")
        # This sccache fails with nvcc 13.5, with or without us.
        self.check_cache(str(SCCACHE), SCCACHE.with_name("nvcc"))

    def test_expected_facts_add_a_copy(self):
        expecting = self.nvcc(OURS, "nvcc", NVCC, PTX_OPT_FLAGS="--expect 'rows:param2 == 64'")
        self.assertGreater(expecting, self.nvcc(OURS, "nvcc", NVCC))

    def test_a_debug_build_is_unchanged(self):
        self.assertEqual(self.nvcc(OURS, "nvcc", NVCC, flags=["-G"]), self.nvcc(NVCC, flags=["-G"]))

    def test_the_stand_ins_leave_no_trace(self):
        (self.folder / "main.cpp").write_text("int main() { return 5; }")
        flags = ["-arch=sm_90", "-lineinfo", "-rdc=true", f"-L{CUDA / 'lib'}", "rows.cu"]
        self.run_here(OURS, "nvcc", NVCC, *flags, "main.cpp", "-o", "program")
        self.run_here(self.folder / "program", status=5)
        self.assertEqual(*(self.run_here(*it, NVCC, "-M", *flags).stdout for it in [[], [OURS, "nvcc"]]))

    def test_errors_are_those_of_nvcc(self):
        (self.folder / "bad.cu").write_text('__global__ void k() { asm("novel.b32;"); }')
        done = self.run_here(OURS, "nvcc", NVCC, "-c", "bad.cu", status=255)
        self.assertEqual(done.stderr.count("Not a name of any known instruction"), 1, done.stderr)

    def test_a_signal_leaves_nothing_behind(self):
        compiler, hung, temporary = (self.folder / name for name in ["host-g++", "hung", "temporary"])
        compiler.write_text(HANGING_COMPILER)
        compiler.chmod(0o755)
        temporary.mkdir()
        command = ["env", "--default-signal", f"TMPDIR={temporary}", OURS, "nvcc", NVCC]
        command += ["-ccbin", compiler, "-c", "rows.cu"]
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            for send in os.kill, os.killpg:
                hung.unlink(missing_ok=True)
                ours = subprocess.Popen(command, cwd=self.folder, process_group=0, stderr=subprocess.DEVNULL)
                while not hung.exists():
                    self.assertIsNone(ours.poll())
                    time.sleep(0.01)
                send(ours.pid, number)
                self.assertEqual((ours.wait(), list(temporary.iterdir())), (-number, []))
                self.assertFalse(Path("/proc", hung.read_text().strip()).exists())
                self.assertRaises(ProcessLookupError, os.killpg, ours.pid, 0)

    def test_cmake(self):
        (self.folder / "CMakeLists.txt").write_text(CMAKE_LISTS)
        options = [f"-DCMAKE_CUDA_COMPILER={NVCC}", "-DCMAKE_CUDA_ARCHITECTURES=90"]
        self.run_here("cmake", "-B", "build", *options, "-DCMAKE_CUDA_COMPILER_LAUNCHER=ptx-opt;nvcc")
        self.run_here("cmake", "--build", "build")
        self.assertLess(self.instructions("build/librows.a"), self.nvcc(NVCC))
        self.assertNotIn("Building", self.run_here("cmake", "--build", "build").stdout)

    def test_clang(self):
        # clang's own headers include these, which the packages on PyPI lack.
        for header in "curand_mtgp32_kernel.h", "texture_fetch_functions.h":
            (self.folder / header).touch()
        clang = ["clang++-22", "-O3", "-w", "-I.", f"--cuda-path={CUDA}", "--cuda-gpu-arch=sm_90"]
        clang += ["--cuda-device-only", "-c", "rows.cu", "-o"]
        self.run_here(*clang, "plain.cubin")
        done = self.run_here(*clang, "ours.cubin", f"--ptxas-path={self.link_named_ptxas()}", CUDA_HOME=CUDA)
        self.assertEqual(done.stderr, "")
        self.assertLess(self.instructions("ours.cubin"), self.instructions("plain.cubin"))

    def test_measuring_looks_past_a_link_on_the_path(self):
        self.run_here(NVCC, "-arch=sm_90", "-ptx", "rows.cu")
        path = f"{self.link_named_ptxas().parent}{os.pathsep}{NVCC.parent}"
        table = self.run_here(OURS, "--measure", "rows.ptx", PATH=path).stderr
        self.assertIn(f" {self.nvcc(NVCC)} -> ", table)
        inside = self.run_here(
            "ptxas", "-arch=sm_90", "rows.ptx", PATH=path, PTX_OPT_FLAGS="--measure"
        ).stderr
        self.assertEqual(inside, "rows.ptx:\n" + table)
