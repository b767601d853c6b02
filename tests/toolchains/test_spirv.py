"""SPIR-V modules, validated and then run on PoCL, against scalar results from Python or `lli`."""

import itertools
import random
import re
import struct

from support import HERE, OURS, ROOT, InFolder

CONDA = ROOT / "target" / "conda"
EXTENSION = "--spirv-ext=+SPV_INTEL_masked_gather_scatter"
SIZES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "half": 2, "float": 4, "double": 8}
GLOBAL = "ptr addrspace(1)"
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"


def kernel(body, helpers=""):
    """`%id` is the work item's."""
    return f"""
        {helpers}
        declare i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k({GLOBAL} %buffer) {{
          %id = call i64 @_Z13get_global_idj(i32 0)
          {body}
          ret void
        }}"""


def mangled(lanes, ty):
    return f"v{lanes}{ty[0] if ty[0] == 'i' else 'f'}{8 * SIZES[ty]}"


class Spirv(InFolder):
    def compile(self, source, *flags):
        """Returns the listing."""
        (self.folder / "in").write_text(source)
        self.run_here(OURS, "compile", "in", "--emit=spirv", *flags, "-o", "out.spv")
        self.run_here(CONDA / "spirv-tools/bin/spirv-val", "out.spv")
        return self.run_here(CONDA / "spirv-tools/bin/spirv-dis", "out.spv").stdout

    def on_pocl(self, memory, items, group=1):
        (self.folder / "memory").write_bytes(memory)
        pocl = CONDA / "pocl"
        command = [pocl / "bin/python", HERE / "opencl_main.py", "out.spv", "memory", str(items), str(group)]
        environment = {"PATH": pocl / "bin", "PYTHONPATH": "", "XDG_CACHE_HOME": self.folder}
        self.run_here(*command, OCL_ICD_VENDORS=pocl / "etc/OpenCL/vendors", **environment)
        return (self.folder / "memory").read_bytes()

    def under_lli(self, source, memory, items):
        for_host = re.sub(r"spir_\w+|declare i64 @_Z13get_global_idj\(i32\)| addrspace\(\d\)", "", source)
        escaped = "".join(f"\\{byte:02x}" for byte in memory)
        calls = "".join(f"store i64 {item}, ptr @item\ncall void @k(ptr @memory)\n" for item in range(items))
        (self.folder / "host.ll").write_text(f"""
            {for_host}
            {(ROOT / "tests/tests/compile/kernels/print.ll").read_text()}
            @memory = global [{len(memory)} x i8] c"{escaped}", align 128
            @item = global i64 0
            define i64 @_Z13get_global_idj(i32) {{ %id = load i64, ptr @item  ret i64 %id }}
            define i32 @main() {{ {calls} call void @print(ptr @memory, i64 {len(memory)})  ret i32 0 }}""")
        return bytes(map(int, self.run_here("lli-22", "-O1", "host.ll").stdout.split()))

    def assert_same(self, found, expected, name=lambda at: at):
        self.assertEqual(len(found), len(expected))
        wrong = {name(at): None for at, (a, b) in enumerate(zip(found, expected, strict=True)) if a != b}
        self.assertEqual(list(wrong)[:20], [])

    def test_gathers_and_scatters_of_every_shape(self):
        """Each has 512 bytes of operands: indices, flags, values. All share one table."""
        shapes, count, body = list(itertools.product([2, 4, 8, 16], SIZES)), 70_000, ""
        table = 512 * len(shapes)
        for at, (lanes, ty) in enumerate(shapes):
            words, vector, pointers = (f"<{lanes} x {lane}>" for lane in ("i32", ty, GLOBAL))
            suffix, mask = f"{mangled(lanes, ty)}.v{lanes}p1", f"<{lanes} x i1> %mask{at}"
            for name, offset, loaded in [
                ("from", 0, words),
                ("to", 64, words),
                ("flags", 128, words),
                ("old", 256, vector),
            ]:
                body += f"%{name}_at{at} = getelementptr i8, {GLOBAL} %buffer, i64 {512 * at + offset}\n"
                body += f"%{name}{at} = load {loaded}, {GLOBAL} %{name}_at{at}\n"
            body += f"""
                %mask{at} = trunc {words} %flags{at} to <{lanes} x i1>
                %sources{at} = getelementptr {ty}, {GLOBAL} %table, {words} %from{at}
                %places{at} = getelementptr {ty}, {GLOBAL} %table, {words} %to{at}
                %numbers{at} = ptrtoint {pointers} %places{at} to <{lanes} x i64>
                %targets{at} = inttoptr <{lanes} x i64> %numbers{at} to {pointers}
                %new{at} = call {vector} @llvm.masked.gather.{suffix}({pointers} align {SIZES[ty]} %sources{at}, {mask}, {vector} %old{at})
                store {vector} %new{at}, {GLOBAL} %old_at{at}
                call void @llvm.masked.scatter.{suffix}({vector} %old{at}, {pointers} align {SIZES[ty]} %targets{at}, {mask})
                """
        listing = self.compile(
            kernel(f"%table = getelementptr i8, {GLOBAL} %buffer, i64 {table}\n{body}"), EXTENSION
        )
        self.assertEqual(
            [listing.count(f"OpMasked{it}INTEL") for it in ("Gather", "Scatter")], [len(shapes)] * 2
        )

        for chance in map(random.Random, range(2)):
            memory = bytearray(chance.randbytes(table + 8 * count))
            for at, lane in itertools.product(range(len(shapes)), range(16)):
                # A lane that is off keeps its wild indices. Those that are on often clash.
                for offset in (0, 64) if memory[512 * at + 128 + 4 * lane] & 1 else ():
                    index = chance.choice([chance.randrange(count), count - 1 - chance.randrange(4)])
                    struct.pack_into("<I", memory, 512 * at + offset + 4 * lane, index)
            expected = bytearray(memory)
            for at, (lanes, ty) in enumerate(shapes):
                size, words = SIZES[ty], struct.unpack_from("<48I", memory, 512 * at)
                for is_gather, lane in itertools.product([True, False], range(lanes)):
                    own, there = (
                        512 * at + 256 + size * lane,
                        table + size * words[lane + (0 if is_gather else 16)],
                    )
                    if words[32 + lane] & 1 and is_gather:
                        expected[own : own + size] = expected[there : there + size]
                    elif words[32 + lane] & 1:
                        expected[there : there + size] = memory[own : own + size]
            self.assert_same(self.on_pocl(memory, 1), expected)

    def test_the_highest_lane_wins_where_lanes_overlap_in_part(self):
        source = kernel(f"""
            %offsets = load <4 x i8>, {GLOBAL} %buffer
            %mask = icmp sgt <4 x i8> %offsets, zeroinitializer
            %to = getelementptr i8, {GLOBAL} %buffer, <4 x i8> %offsets
            call void @llvm.masked.scatter.v4i16.v4p1(
              <4 x i16> <i16 257, i16 514, i16 771, i16 1028>, <4 x {GLOBAL}> align 1 %to, <4 x i1> %mask)""")
        self.assertEqual(self.compile(source, EXTENSION).count("OpMaskedScatterINTEL"), 4)
        self.assertEqual(list(self.on_pocl(bytes([5, 6, 0, 4, 9, 9, 9, 9]), 1)), [5, 6, 0, 4, 4, 4, 2, 2])

    def test_freeze_gives_one_fixed_value(self):
        """Each stores 77, whatever the frozen value is."""
        body = f"%x = load i32, {GLOBAL} %buffer\n%poison = shl i32 %x, 40\n"
        cases = [
            "%f = freeze i32 %poison\n%zero = and i32 %f, 0",
            "%n = trunc i32 %poison to i1\n%f = freeze i1 %n\n%w = zext i1 %f to i32\n%zero = lshr i32 %w, 1",
            "%n = trunc i32 %poison to i5\n%f = freeze i5 %n\n%w = zext i5 %f to i32\n%zero = lshr i32 %w, 5",
            """%v = insertelement <2 x i32> zeroinitializer, i32 %poison, i32 1
               %s = insertvalue { ptr, <2 x i32> } poison, <2 x i32> %v, 1
               %f = freeze { ptr, <2 x i32> } %s
               %m = extractvalue { ptr, <2 x i32> } %f, 1
               %w = extractelement <2 x i32> %m, i32 1
               %zero = sub i32 %w, %w""",
        ]
        for at, case in enumerate(cases):
            store = f"%r = or i32 %zero, 77\n%to = getelementptr i32, {GLOBAL} %buffer, i64 {at}\nstore i32 %r, {GLOBAL} %to\n"
            body += re.sub(r"%(?!poison|buffer)(\w+)", rf"%\1.{at}", f"{case}\n{store}")
        self.compile(kernel(body))
        self.assertEqual(self.on_pocl(bytes(range(16)), 1), struct.pack("<4I", *[77] * 4))

    def test_required_sizes_of_groups(self):
        source = kernel(f"store i8 1, {GLOBAL} %buffer")
        required = source.replace("%buffer) {", "%buffer) !reqd_work_group_size !{i32 4, i32 1, i32 1} {")
        self.assertIn("LocalSize 4 1 1", self.compile(required))
        self.assertEqual(self.on_pocl(bytes(1), 4, 4), b"\1")
        with self.assertRaisesRegex(AssertionError, "INVALID_WORK_GROUP_SIZE"):
            self.on_pocl(bytes(1), 4, 2)
        subgroups = source.replace("%buffer) {", "%buffer) !intel_reqd_sub_group_size !{i32 16} {")
        self.assertIn("SubgroupSize 16", self.compile(subgroups))

    def check_expressions(self, expressions, memory, items):
        """Each is a type of operands, a type of result, and code from `%a`, `%b` and `%c` to `%r`."""
        row = 32 * len(expressions)
        start, body = len(memory), f"%in = getelementptr [96 x i8], {GLOBAL} %buffer, i64 %id\n"
        body += f"%rows = getelementptr [{row} x i8], {GLOBAL} %buffer, i64 %id\n"
        for at, (ty, result, code) in enumerate(expressions):
            loads = "".join(
                f"%{name}p = getelementptr i8, {GLOBAL} %in, i64 {32 * place}\n%{name} = load {ty}, {GLOBAL} %{name}p\n"
                for place, name in enumerate("abc")
            )
            store = f"%to = getelementptr i8, {GLOBAL} %rows, i64 {start + 32 * at}\nstore {result} %r, {GLOBAL} %to\n"
            body += re.sub(r"%(?!in\b|rows\b)(\w+)", rf"%\1.{at}", f"{loads}{code}\n{store}")
        source, memory = kernel(body), memory + bytes(row * items)
        self.assertNotIn("INTEL", self.compile(source, EXTENSION))
        found, expected = self.on_pocl(memory, items), self.under_lli(source, memory, items)
        self.assert_same(found, expected, lambda at: expressions[(at - start) % row // 32])

    def test_integer_operations(self):
        expressions = []
        for lanes, bits in [(0, 8), (0, 32), (0, 64), (4, 16), (8, 32)]:

            def shaped(lane, lanes=lanes):
                return f"<{lanes} x {lane}>" if lanes else lane

            def number(value, lanes=lanes, bits=bits):
                return f"splat (i{bits} {value})" if lanes else value

            t, bit, byte = shaped(f"i{bits}"), shaped("i1"), shaped("i8")
            suffix = mangled(lanes, f"i{bits}") if lanes else t
            small = f"%m = and {t} %b, {number(-8 if bits == 8 else 7)}"
            codes = [f"%r = {op} {t} %a, %b" for op in ("add", "sub", "mul", "and", "or", "xor")]
            codes += [
                f"%m = and {t} %b, {number(bits - 1)}\n%r = {op} {t} %a, %m" for op in ("shl", "lshr", "ashr")
            ]
            codes += [
                f"{small}\n%d = or {t} %m, {number(2)}\n%r = {op} {t} %a, %d"
                for op in ("udiv", "sdiv", "urem", "srem")
            ]
            for predicate in ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"):
                codes.append(f"%p = icmp {predicate} {t} %a, %b\n%r = select {bit} %p, {t} %c, {t} %b")
            for op, extension in zip(
                ["add", "mul", "or", "icmp slt", "icmp ult"], itertools.cycle(["zext", "sext"])
            ):
                codes.append(
                    f"%p = trunc {t} %a to {bit}\n%q = trunc {t} %b to {bit}\n%s = {op} {bit} %p, %q\n%r = {extension} {bit} %s to {t}"
                )
            for names, arguments in [
                ("abs ctlz cttz", f"{t} %a, i1 false"),
                ("ctpop bitreverse" + " bswap" * (bits > 8), f"{t} %a"),
                ("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat", f"{t} %a, {t} %b"),
                ("fshl fshr", f"{t} %a, {t} %b, {t} %c"),
            ]:
                codes += [f"%r = call {t} @llvm.{name}.{suffix}({arguments})" for name in names.split()]
            codes += [f"%r = call {t} @llvm.{it}cmp.{suffix}.{suffix}({t} %a, {t} %b)" for it in "su"]
            pair = f"{{{t}, {bit}}}"
            for name in ("uadd", "sadd", "usub", "ssub", "umul", "smul"):
                codes.append(f"""
                    %small = ashr {t} %b, {number(bits - 3)}
                    %both = call {pair} @llvm.{name}.with.overflow.{suffix}({t} %a, {t} %small)
                    %w = extractvalue {pair} %both, 0
                    %p = extractvalue {pair} %both, 1
                    %r = select {bit} %p, {t} %c, {t} %w""")
            if bits > 8:
                codes += [
                    f"%n = trunc {t} %a to {byte}\n%r = {it} {byte} %n to {t}" for it in ("zext", "sext")
                ]
            expressions += [(t, t, code) for code in codes]
        v = "<8 x i32>"
        for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"):
            expressions.append((v, "i32", f"%r = call i32 @llvm.vector.reduce.{name}.v8i32({v} %a)"))
        index = f"%w = extractelement {v} %b, i32 5\n%i = and i32 %w, 7"
        expressions += [
            (v, "i32", f"{index}\n%r = extractelement {v} %a, i32 %i"),
            (
                v,
                v,
                f"{index}\n%n = insertelement {v} %a, i32 %w, i32 %i\n%r = insertelement {v} %n, i32 -1, i64 2",
            ),
            (v, "<3 x i32>", f"%r = shufflevector {v} %a, {v} %b, <3 x i32> <i32 15, i32 0, i32 9>"),
            (v, "<4 x i64>", f"%r = bitcast {v} %a to <4 x i64>"),
            (v, "i8", f"%p = icmp slt {v} %a, %b\n%r = bitcast <8 x i1> %p to i8"),
            ("i8", v, f"%p = bitcast i8 %a to <8 x i1>\n%r = sext <8 x i1> %p to {v}"),
            (
                "i8",
                v,
                f"%p = call <8 x i1> @llvm.get.active.lane.mask.v8i1.i8(i8 %a, i8 %b)\n%r = zext <8 x i1> %p to {v}",
            ),
            (
                "i8",
                v,
                f"%p = icmp ult i8 %a, %b\n%s = call {v} @llvm.stepvector.v8i32()\n%r = select i1 %p, {v} %s, {v} zeroinitializer",
            ),
        ]
        chance, corners = random.Random(1), [0, 0, 255, 255, 128, 127, 1]
        memory = chance.randbytes(96 * 8) + bytes(chance.choices(corners, k=96 * 24))
        self.check_expressions(expressions, memory, 32)

    def test_integers_of_other_widths(self):
        expressions = []
        for bits in (3, 24, 33):
            t = f"i{bits}"
            codes = [f"%z = {op} {t} %x, %y" for op in ("add", "sub", "mul", "xor")]
            codes += [f"%n = and {t} %y, 2\n%z = {op} {t} %x, %n" for op in ("shl", "lshr", "ashr")]
            codes += [
                f"%n = and {t} %y, -4\n%d = or {t} %n, 2\n%z = {op} {t} %x, %d"
                for op in ("udiv", "sdiv", "srem")
            ]
            codes += [f"%p = icmp {it} {t} %x, %y\n%z = sext i1 %p to {t}" for it in ("slt", "ult")]
            codes += [f"%z = call {t} @llvm.{it}.{t}({t} %x, {t} %y)" for it in ("smin", "umax", "usub.sat")]
            codes += [
                f"%z = call {t} @llvm.ctpop.{t}({t} %x)",
                f"%z = call {t} @llvm.abs.{t}({t} %x, i1 false)",
            ]
            codes.append(f"%f = sitofp {t} %x to double\n%z = fptosi double %f to {t}")
            codes.append(f"%n = trunc {t} %x to i2\n%z = sext i2 %n to {t}")
            for code, extension in itertools.product(codes, ["zext", "sext"]):
                narrow = f"%x = trunc i64 %a to {t}\n%y = trunc i64 %b to {t}"
                expressions.append(("i64", "i64", f"{narrow}\n{code}\n%r = {extension} {t} %z to i64"))
        v = "<4 x i32>"
        expressions += [
            (v, "i8", f"%p = icmp slt {v} %a, %b\n%n = bitcast <4 x i1> %p to i4\n%r = sext i4 %n to i8"),
            (
                "i8",
                v,
                f"%n = trunc i8 %a to i4\n%p = bitcast i4 %n to <4 x i1>\n%r = sext <4 x i1> %p to {v}",
            ),
        ]
        self.check_expressions(expressions, random.Random(5).randbytes(96 * 32), 32)

    def test_float_operations(self):
        """The operands are small whole numbers and halves, infinities and NaNs, so every result is exact or rounded once."""
        expressions = []
        for lanes, name in [(0, "float"), (4, "double")]:
            t, words, bit = (f"<{lanes} x {it}>" if lanes else it for it in (name, "i32", "i1"))
            source, suffix = ("<4 x float>", "v4f64") if lanes else ("float", "f32")
            widen = "".join(
                f"%{it}w = {'fpext' if lanes else 'bitcast'} {source} %{it} to {t}\n" for it in "abc"
            )
            codes = [f"%x = {op} {t} %aw, %bw" for op in ("fadd", "fsub", "fmul", "fdiv", "frem")]
            codes += [f"%x = fneg {t} %aw", f"%p = fmul {t} %aw, %bw\n%x = fadd {t} %p, %cw"]
            for names, count in [
                ("fabs sqrt floor ceil trunc round rint", 1),
                ("copysign minnum maxnum minimum maximum", 2),
                ("fma", 3),
            ]:
                arguments = ", ".join(f"{t} %{it}w" for it in "abc"[:count])
                codes += [f"%x = call {t} @llvm.{it}.{suffix}({arguments})" for it in names.split()]
            for predicate in FLOAT_PREDICATES.split():
                codes.append(f"%p = fcmp {predicate} {t} %aw, %bw\n%x = sitofp {bit} %p to {t}")
            for there, back in [("fptosi", "sitofp"), ("fptosi", "uitofp")]:
                finite = f"%d = fsub {t} %aw, %aw\n%p = fcmp ord {t} %d, %d\n%f = select {bit} %p, {t} %aw, {t} zeroinitializer"
                codes.append(f"{finite}\n%i = {there} {t} %f to {words}\n%x = {back} {words} %i to {t}")
            narrow = f"%n = {'fptrunc' if lanes else 'bitcast'} {t} %x to {source}"
            same_nan = f"%u = fcmp uno {source} %n, %n\n%r = select {bit} %u, {source} %c, {source} %n"
            expressions += [(source, source, f"{widen}{code}\n{narrow}\n{same_nan}") for code in codes]
        for t, classes in itertools.product(["half", "float", "double"], [0x207, 0x91, 0x14A, 0x26C, 0x3F0]):
            test = f"%p = call i1 @llvm.is.fpclass.f{8 * SIZES[t]}({t} %a, i32 {classes})"
            expressions.append((t, "i8", f"{test}\n%r = zext i1 %p to i8"))
        for name in ("fadd", "fmul", "fmin", "fmax", "fminimum", "fmaximum"):
            start = "float 0.5, " if name in ("fadd", "fmul") else ""
            reduce = f"%x = call float @llvm.vector.reduce.{name}.v4f32({start}<4 x float> %a)"
            expressions.append(
                (
                    "<4 x float>",
                    "float",
                    f"{reduce}\n%u = fcmp uno float %x, %x\n%r = select i1 %u, float 9.0, float %x",
                )
            )
        chance = random.Random(2)
        numbers = [0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 7.0, 0.1, -1e9, float("inf"), float("nan")]
        self.check_expressions(expressions, struct.pack("<768f", *chance.choices(numbers, k=768)), 32)

    def test_control_flow_calls_and_memory(self):
        source = (ROOT / "tests/ir/spirv-mixed.ll").read_text()
        self.compile(source, EXTENSION)
        memory = random.Random(3).randbytes(128 * 16)
        self.assert_same(self.on_pocl(memory, 16), self.under_lli(source, memory, 16))

    def test_copies_fills_and_structs_by_value(self):
        copied = "ptr byval({ i32, [3 x i8] }) align 4"
        helper = f"""
            define spir_func i32 @next({copied} %own) noinline {{
              %old = load i32, ptr %own
              %new = add i32 %old, 1
              store volatile i32 %new, ptr %own
              ret i32 %new
            }}"""
        source = kernel(
            f"""
            %local = alloca [8 x i8], align 4
            call void @llvm.memcpy.p0.p1.i64(ptr %local, {GLOBAL} %buffer, i64 8, i1 false)
            %first = call spir_func i32 @next({copied} %local)
            %second = call spir_func i32 @next({copied} %local)
            store i32 %second, {GLOBAL} %buffer
            %byte = trunc i32 %first to i8
            %near = getelementptr i8, {GLOBAL} %buffer, i64 5
            %far = getelementptr i8, {GLOBAL} %buffer, i64 24
            call void @llvm.memmove.p1.p1.i64({GLOBAL} %near, {GLOBAL} %buffer, i64 13, i1 false)
            call void @llvm.memset.p1.i64({GLOBAL} %far, i8 %byte, i64 7, i1 false)
            call void @llvm.memset.p1.i64({GLOBAL} %far, i8 -1, i64 3, i1 false)""",
            helper,
        )
        self.compile(source)
        memory = bytes(range(32))
        word = bytes([1, 1, 2, 3])
        expected = (
            word + memory[4:5] + word + memory[4:13] + memory[18:24] + b"\xff" * 3 + b"\1" * 4 + memory[31:]
        )
        self.assertEqual(self.on_pocl(memory, 1), expected)
        self.assertIn(
            "ByVal",
            self.compile(f"define ptx_kernel void @k({copied} %own) {{ store i8 0, ptr %own  ret void }}"),
        )

    def test_constant_memory_of_cuda_through_a_generic_pointer(self):
        self.compile("""
            @table = internal addrspace(4) constant [4 x i8] c"abcd"
            define ptx_kernel void @k(ptr %buffer) {
              %index = load i8, ptr %buffer
              %at = getelementptr i8, ptr addrspacecast (ptr addrspace(4) @table to ptr), i8 %index
              %letter = load i8, ptr %at
              store i8 %letter, ptr %buffer
              ret void
            }""")
        self.assertEqual(self.on_pocl(bytes([2]), 1), b"c")

    def check_group_sums(self):
        words = random.Random(4).choices(range(1000), k=32)
        sums = [sum(words[at - at % 8 : at + 1]) + 10_000 * (at // 8) + 1_000_000 * 4 for at in range(32)]
        self.assertEqual(list(struct.unpack("<32I", self.on_pocl(struct.pack("<32I", *words), 32, 8))), sums)

    def test_ids_and_barriers_from_opencl_c_and_from_cuda(self):
        for flags in [
            ["-x", "cl", "--target=spir64", "-O2"],
            ["-x", "cl", "--target=spir64", "-O0"],
            ["-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-feature=+ptx87", "-O1"],
        ]:
            with self.subTest(flags):
                self.compile(
                    self.run_here(
                        "clang-22", *flags, "-S", "-emit-llvm", HERE / "group_sums.c", "-o", "-"
                    ).stdout
                )
                self.check_group_sums()

    def test_mlir_and_the_masked_kernels_are_valid(self):
        self.assertIn(
            "OpMaskedScatterINTEL", self.compile((ROOT / "tests/ir/tail.mlir").read_text(), EXTENSION)
        )
        listing = self.compile((ROOT / "tests/ir/masked-kernels.ll").read_text(), EXTENSION)
        self.assertEqual(listing.count("OpEntryPoint"), 102)

    def test_a_contiguous_gather_runs_without_the_extension(self):
        source = kernel(f"""
            %low = and i64 %id, 7
            %first = shl i64 %low, 2
            %one = insertelement <4 x i64> poison, i64 %first, i32 0
            %all = shufflevector <4 x i64> %one, <4 x i64> poison, <4 x i32> zeroinitializer
            %index = or <4 x i64> %all, <i64 0, i64 1, i64 2, i64 3>
            %mask = icmp ult <4 x i64> %index, splat (i64 32)
            %from = getelementptr i16, {GLOBAL} %buffer, <4 x i64> %index
            %to = getelementptr i16, <4 x {GLOBAL}> %from, i64 32
            %v = call <4 x i16> @llvm.masked.gather.v4i16.v4p1(<4 x {GLOBAL}> align 2 %from, <4 x i1> %mask, <4 x i16> poison)
            call void @llvm.masked.scatter.v4i16.v4p1(<4 x i16> %v, <4 x {GLOBAL}> align 2 %to, <4 x i1> %mask)""")
        self.assertNotIn("INTEL", self.compile(source))
        self.assertEqual(self.on_pocl(bytes(range(128)), 8), 2 * bytes(range(64)))

    def test_masks_in_memory_are_packed_as_in_llvm(self):
        pair = "{ i8, <4 x i1>, [2 x <16 x i1>], i1 }"
        helpers = f"@seed = addrspace(1) constant {pair} {{ i8 7, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, [2 x <16 x i1>] [<16 x i1> splat (i1 1), <16 x i1> zeroinitializer], i1 1 }}"
        source = kernel(
            f"""%at = getelementptr [16 x i8], {GLOBAL} %buffer, i64 %id
                %long = load <16 x i1>, {GLOBAL} %at
                %first = load {pair}, {GLOBAL} @seed
                %short = extractvalue {pair} %first, 1
                %ones = extractvalue {pair} %first, 2, 0
                %flipped = xor <16 x i1> %long, %ones
                %whole = insertvalue {pair} %first, <16 x i1> %flipped, 2, 1
                %copy = alloca {pair}
                store {pair} %whole, ptr %copy
                %field = getelementptr {pair}, ptr %copy, i32 0, i32 2, i32 1
                %number = load i16, ptr %field
                store i16 %number, {GLOBAL} %at
                %words = sext <4 x i1> %short to <4 x i16>
                %next = getelementptr i8, {GLOBAL} %at, i64 8
                store <4 x i16> %words, {GLOBAL} %next""",
            helpers,
        )
        self.compile(source)
        memory = random.Random(1).randbytes(64)
        self.assertEqual(self.on_pocl(memory, 4), self.under_lli(source, memory, 4))

    def test_a_kernel_with_masks_as_parameters_is_valid(self):
        source = f"""define spir_kernel void @k(<2 x {GLOBAL}> %to, <2 x i32> %v, <2 x i1> %on, i1 zeroext %all) {{
            %m = select i1 %all, <2 x i1> splat (i1 true), <2 x i1> %on
            call void @llvm.masked.scatter.v2i32.v2p1(<2 x i32> %v, <2 x {GLOBAL}> align 4 %to, <2 x i1> %m)
            ret void
        }}"""
        self.assertIn("OpMaskedScatterINTEL", self.compile(source, EXTENSION))
