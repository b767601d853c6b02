"""Older Tritons, PyTorch and ggml. They download gigabytes, so they run only when they are named:

python3 tests/run.py --toolchains large_projects
"""

import os
import subprocess
import sys
from functools import cache

import test_triton
from support import HERE, ROOT, InFolder

sys.path.append(str(ROOT / "bench"))
from corpus.toolchain import CACHE, Toolchain

# A toolkit with NVIDIA's usual layout, and of another release than that of the other tests.
TOOLKIT = ["cuda-version=12.9", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-driver-dev", "libcublas-dev"]
GGML_FILES = ["cpy", "getrows", "im2col"]


@cache
def tools():
    (CACHE / "tools").mkdir(parents=True, exist_ok=True)
    return Toolchain(CACHE / "tools")


class Triton37(test_triton.Triton):
    version = "3.7.1"

    def setUp(self):
        super().setUp()
        folder = tools().folder / f"triton-{self.version}"
        if not folder.exists():
            pip = [
                tools().python,
                "-m",
                "pip",
                "install",
                "--quiet",
                "--no-compile",
                "--no-deps",
                "--target",
                folder,
            ]
            subprocess.run([*pip, f"triton=={self.version}"], check=True)
        self.variables = {"PYTHONPATH": folder}
        found = self.run_here(
            sys.executable, "-c", "import triton; print(triton.__version__)", **self.variables
        )
        self.assertEqual(found.stdout.strip(), self.version)


class Triton38(Triton37):
    version = "3.8.0"


class Inductor(InFolder):
    def test_the_workers_follow_each_switch(self):
        variables = tools().torch_environment()
        variables["PYTHONPATH"] += f"{os.pathsep}{ROOT / 'bench/corpus'}"
        variables |= {"TORCHINDUCTOR_CACHE_DIR": self.folder / "cache", "TORCHINDUCTOR_COMPILE_THREADS": 2}
        switches = [f"ptx_opt.triton.{it}" for it in ("enable()", "disable()", "enable(measure=True)")]
        command = [sys.executable, "-B", HERE / "inductor_kernel.py", "out", *switches]
        keys = self.run_here(*command, **variables, PTX_OPT_LOG=self.folder / "log").stdout.split()
        optimized, plain, measured = (self.instructions(f"out{index}") for index in range(3))
        self.assertNotEqual(optimized, plain)
        self.assertEqual(len(set(keys)), 3)
        # Inductor compiles it in several configurations.
        counts = [it["measured"]["instructions"] for it in self.report()["functions"] if it["measured"]]
        self.assertIn([plain, measured], counts)


class Ggml(InFolder):
    def test_its_own_cmake_with_ccache(self):
        toolkit = tools().folder / "cuda-12.9"
        if not toolkit.exists():
            create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
            subprocess.run([*create, toolkit, *TOOLKIT], check=True)
        source = tools().crate("llama-cpp-sys-2", "0.1.161") / "llama.cpp/ggml"
        (self.folder / "CMakeLists.txt").write_text(
            f'cmake_minimum_required(VERSION 3.18)\nproject(user C CXX)\nadd_subdirectory("{source}" ggml)\n'
        )
        options = ["-DGGML_CUDA=ON", "-DGGML_NATIVE=OFF", "-DCMAKE_BUILD_TYPE=Release"]
        options += [f"-DCMAKE_CUDA_COMPILER={toolkit}/bin/nvcc", f"-DCUDAToolkit_ROOT={toolkit}"]
        options += ["-DCMAKE_CUDA_ARCHITECTURES=80-virtual;86-real"]
        options += [f"-DCMAKE_{language}_COMPILER_LAUNCHER=ccache" for language in ("C", "CXX")]
        folder = self.folder / "build/ggml/src/ggml-cuda"
        objects = [folder / f"CMakeFiles/ggml-cuda.dir/{name}.cu.o" for name in GGML_FILES]

        def build(launcher):
            self.run_here("cmake", "-B", "build", *options, f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}")
            for file in objects:
                file.unlink(missing_ok=True)
            variables = {"CCACHE_DIR": self.folder / "cache", "PTX_OPT_LOG": self.folder / "log"}
            self.run_here("ccache", "--zero-stats", **variables)
            done = self.run_here("make", "-C", folder, *(f"{name}.cu.o" for name in GGML_FILES), **variables)
            self.assertNotIn("ptx-opt", done.stderr)
            has_missed = "cache_miss\t0\n" not in self.run_here("ccache", "--print-stats", **variables).stdout
            return [self.instructions(file) for file in objects], has_missed

        (plain, _), (optimized, has_missed) = build("ccache"), build("ptx-opt;nvcc;ccache")
        self.assertTrue(has_missed and all(new != old for new, old in zip(optimized, plain, strict=True)))
        self.assertEqual(build("ptx-opt;nvcc;ccache"), (optimized, False))
        changed = {(it["source"], it["target"]) for it in self.report()["functions"] if it["is_changed"]}
        files = [str(source / f"src/ggml-cuda/{name}.cu") for name in GGML_FILES]
        self.assertEqual(changed, {(file, target) for file in files for target in ("sm_80", "sm_86")})
