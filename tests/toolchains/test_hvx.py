"""Gathers and scatters as HVX, run under QEMU against one lane at a time in Python."""

import itertools
import random
import struct
import subprocess
from dataclasses import dataclass

from support import HERE, OURS, ROOT, InFolder

OPERAND_BYTES, TABLE_BYTES = 2048, 1 << 18
MASK_AT, VALUES_AT = 512, 1024
SHAPES = [(32, 32), (64, 16), (32, 16), (128, 8), (64, 8), (32, 8)]
HEXAGON = "hexagon-unknown-linux-musl"
CLANG = ["clang-22", f"--target={HEXAGON}", "-mv66", "-O1", "-G0", "-fno-pic", "-ffreestanding", "-c"]
# QEMU 7.2 can miss the store of a `:mem_noshuf` packet, after an instruction whose predicate was false.
LLC = ["llc-22", "-mcpu=hexagonv66", "-mattr=+hvxv66,+hvx-length128b,-mem_noshuf", "-filetype=obj"]


@dataclass
class Case:
    is_gather: bool
    lanes: int
    bits: int
    region: int = 1 << 17
    bound: str = "and"  # What keeps the indices inside: "and", "mask", or "rows", where they also differ.
    base: str = "scalar"  # Or "splat" or "global".
    is_masked: bool = True
    skew: int = 0
    flags: str = "compare"  # How they become a mask: "trunc" or "and" of their low bits, "bitcast" or "load" of packed ones.

    def index(self, lane, word):
        """The element that a lane names, or None if the bound switches it off."""
        count = self.region * 8 // self.bits
        if self.bound == "mask":
            return word if word < count else None
        return word % count if self.bound == "and" else word % count // self.lanes * self.lanes + lane

    def ir(self):
        n, count, size = self.lanes, self.region * 8 // self.bits, self.bits // 8
        words, bits, pointers = f"<{n} x i32>", f"<{n} x i1>", f"<{n} x ptr>"
        vector = f"<{n} x i{self.bits}>"
        steps = ", ".join(f"i32 {lane}" for lane in range(n))
        bound = {
            "and": f"%index = and {words} %words, splat (i32 {count - 1})",
            "mask": f"%index = add {words} %words, zeroinitializer",
            "rows": f"%row = and {words} %words, splat (i32 {count - n})\n%index = or {words} %row, <{steps}>",
        }[self.bound]
        wanted = {
            "compare": f"%wanted = icmp ne {vector} %flags, zeroinitializer",
            "trunc": f"%wanted = trunc {vector} %flags to {bits}",
            "and": f"%low = and {vector} %flags, splat (i{self.bits} 1)\n%wanted = icmp ne {vector} %low, zeroinitializer",
            "bitcast": f"%packed = load i{n}, ptr %mask_at\n%wanted = bitcast i{n} %packed to {bits}",
            "load": f"%wanted = load {bits}, ptr %mask_at",
        }[self.flags]
        inside = "%inside" if self.bound == "mask" else "splat (i1 true)"
        base = {"scalar": "ptr %table", "splat": f"{pointers} %splat", "global": "ptr @table"}[self.base]
        table = "@table" if self.base == "global" else "%table"
        place = f"{pointers} align {size} %pointers, {bits} %mask"
        access = (
            f"%new = call {vector} @llvm.masked.gather.v{n}i{self.bits}.v{n}p0({place}, {vector} %values)\n"
            f"store {vector} %new, ptr %values_at"
            if self.is_gather
            else f"call void @llvm.masked.scatter.v{n}i{self.bits}.v{n}p0({vector} %values, {place})"
        )
        return f"""
            @table = external global [{self.region} x i8], align 128
            define void @kernel(ptr noalias %operands, ptr noalias captures(none) dereferenceable({self.region}) %table)
                memory({"readwrite" if self.base == "global" else "argmem: readwrite"}) {{
              %words = load {words}, ptr %operands, align 128
              %mask_at = getelementptr i8, ptr %operands, i32 {MASK_AT}
              %values_at = getelementptr i8, ptr %operands, i32 {VALUES_AT}
              %flags = load {vector}, ptr %mask_at
              %values = load {vector}, ptr %values_at
              {wanted}
              {bound}
              %inside = icmp ult {words} %index, splat (i32 {count})
              %mask = and {bits} {"%wanted" if self.is_masked else inside}, {inside}
              %one = insertelement {pointers} poison, ptr %table, i32 0
              %splat = shufflevector {pointers} %one, {pointers} poison, {words} zeroinitializer
              %pointers = getelementptr i{self.bits}, {base}, {words} %index
              store i8 1, ptr {table}
              {access}
              %first = load i8, ptr {table}
              store i8 %first, ptr %operands
              store i8 2, ptr {table}
              ret void
            }}"""

    def image(self, chance):
        size, count = self.bits // 8, self.region * 8 // self.bits
        common = [0, 1, count - 1, count - 2, count, chance.randrange(count), 2**32 - 1]
        clash_odds, on_odds = chance.choice([0, 0.3, 1]), chance.choice([0.1, 0.5, 0.9, 1])
        image = bytearray(chance.randbytes(OPERAND_BYTES + TABLE_BYTES))
        for lane in range(self.lanes):
            any_word = chance.randrange(chance.choice([count, count, 2**32]))
            word = chance.choice(common) if chance.random() < clash_odds else any_word
            image[4 * lane : 4 * lane + 4] = word.to_bytes(4, "little")
            flag = int(chance.random() < on_odds).to_bytes(size, "little")
            if self.flags == "compare":
                image[MASK_AT + size * lane : MASK_AT + size * (lane + 1)] = flag
        image[OPERAND_BYTES - 1] = self.skew
        return image

    def expected(self, before):
        image, size, table = bytearray(before), self.bits // 8, OPERAND_BYTES + self.skew
        image[table] = 1
        for lane in range(self.lanes):
            index = self.index(lane, int.from_bytes(before[4 * lane : 4 * lane + 4], "little"))
            bit = lane if self.flags in ("bitcast", "load") else self.bits * lane
            if index is not None and (before[MASK_AT + bit // 8] >> bit % 8 & 1 or not self.is_masked):
                own, there = (slice(at, at + size) for at in (VALUES_AT + size * lane, table + size * index))
                to, source = (own, there) if self.is_gather else (there, own)
                image[to] = image[source]
        image[0], image[table] = image[table], 2
        return image


class PassedMask(Case):
    """Every lane is on, but only the caller knows."""

    def ir(self):
        mask = f"<{self.lanes} x i1>"
        callee = super().ir().replace("@kernel(", f"@callee({mask} %all, ").replace("splat (i1 true)", "%all")
        return f"""{callee.replace("memory(", "noinline memory(")}
            define void @kernel(ptr %operands, ptr %table) {{
              call void @callee({mask} splat (i1 true), ptr %operands, ptr %table)
              ret void
            }}"""


def mask_operations(n, bits):
    """Code from the vectors `%a` and `%b`, their masks `%m` and `%k`, and the bit `%y`, which writes to `%out`."""
    vector, mask, floats, longs = (f"<{n} x {lane}>" for lane in (f"i{bits}", "i1", "float", "i64"))
    stored = f"store {vector} %z, ptr %out"
    chosen = f"%z = select {mask} %r, {vector} %a, {vector} %b\n{stored}"
    yield f"%r = bitcast {mask} %m to i{n}\nstore i{n} %r, ptr %out"
    yield f"store {mask} %m, ptr %out"
    yield f"%r = load volatile {mask}, ptr %operands\n{chosen}"
    yield f"%r = insertelement {mask} %m, i1 %y, i32 3\n{chosen}"
    yield f"%n = icmp ugt {vector} %a, splat (i{bits} 99)\n%r = select {mask} %n, {mask} %m, {mask} %k\n{chosen}"
    yield f"%r = call i1 @llvm.vector.reduce.xor.v{n}i1({mask} %m)\n%z = zext i1 %r to i8\nstore i8 %z, ptr %out"
    long = f"<128 x i{bits}>"
    yield f"""%old = load {long}, ptr %operands, align 128
              %index = and i8 %byte, 15
              %new = insertelement {long} %old, i{bits} 7, i8 %index
              %z = shufflevector {long} %new, {long} poison, <16 x i32> <{", ".join(f"i32 {it}" for it in range(16))}>
              store <16 x i{bits}> %z, ptr %out"""
    for shift in ("lshr", "ashr"):
        yield f"%r = mul {vector} %a, %b\n%z = {shift} {vector} %r, splat (i{bits} 5)\n{stored}"
    yield f"""%r = mul {vector} %a, %b
              %s = add {vector} %r, splat (i{bits} 16)
              %amount = add {vector} splat (i{bits} 2), splat (i{bits} 3)
              %z = ashr {vector} %s, %amount\n{stored}"""
    for ty, name in [(vector, f"i{bits}"), (floats, "f32"), (longs, "i64")][: 3 if n <= 32 else 1]:
        yield f"""%old = load {ty}, ptr %operands, align 128
                  %z = call {ty} @llvm.masked.load.v{n}{name}.p0(ptr align 8 %second, {mask} %m, {ty} %old)
                  call void @llvm.masked.store.v{n}{name}.p0({ty} %z, ptr align 8 %out, {mask} %k)"""


class Hvx(InFolder):
    def setUp(self):
        super().setUp()
        self.run_here(*CLANG, HERE / "hexagon_main.c", "-o", "main.o")

    def build(self, source, *flags, optimizes=False, objects=("main.o",)):
        """Returns the remarks."""
        (self.folder / "in.ll").write_text(source)
        notes = self.run_here(OURS, "compile", "in.ll", "--emit=hvx", *flags, "-o", "out.ll").stderr
        if optimizes:
            self.run_here("opt-22", "-O2", "-S", "out.ll", "-o", "out.ll")
        self.run_here(*LLC, "-hexagon-small-data-threshold=0", "out.ll", "-o", "kernel.o")
        self.run_here("ld.lld-22", "-static", *objects, "kernel.o", "-o", "program")
        return notes

    def emulate(self, images):
        command = ["qemu-hexagon", self.folder / "program"]
        return subprocess.run(command, input=b"".join(images), stdout=subprocess.PIPE, check=True).stdout

    def check(self, case, remark, optimizes=False, objects=("main.o",)):
        flags = [] if remark == "stays" else ["--vtcm", "table" if case.base == "global" else "param1"]
        self.assertIn(remark, self.build(case.ir(), *flags, optimizes=optimizes, objects=objects))
        self.assertEqual("llvm.masked" in (self.folder / "out.ll").read_text(), remark == "stays")
        chance = random.Random(repr(case))
        images = [case.image(chance) for _ in range(12)]
        found = self.emulate(images)
        expected = b"".join(map(case.expected, images))
        self.assertEqual(len(found), len(expected))
        if found != expected:
            wrong = [
                at % len(images[0]) for at, (a, b) in enumerate(zip(found, expected, strict=True)) if a != b
            ]
            self.fail(f"{len(wrong)} bytes differ, the first at {wrong[:8]}")

    def test_every_shape_with_offsets_within_and_past_16_bits(self):
        choices = itertools.product([True, False], SHAPES, [1 << 16, 1 << 18], ["and", "mask"])
        for number, (is_gather, shape, region, bound) in enumerate(choices):
            case = Case(is_gather, *shape, region, bound, base=["scalar", "splat", "global"][number % 3])
            # A byte's pointer may be odd, unless it is the variable's.
            fits = region == 1 << 16 and (case.bits == 16 or (case.bits == 8 and case.base == "global"))
            with self.subTest(case):
                self.check(case, f"with {16 if fits else 32}-bit offsets", optimizes=number % 5 < 2)

    def test_without_a_mask(self):
        for is_gather, shape in itertools.product([True, False], SHAPES):
            with self.subTest(case := Case(is_gather, *shape, is_masked=False)):
                self.check(case, "becomes")

    def test_masks_that_llvm_would_get_wrong(self):
        for number, (flags, shape) in enumerate(
            itertools.product(["trunc", "and", "bitcast", "load"], SHAPES)
        ):
            with self.subTest(case := Case(True, *shape, flags=flags)):
                self.check(case, "becomes", optimizes=flags == "and" or number % 3 == 0)

    def test_a_mask_that_a_caller_passes(self):
        for shape, optimizes in itertools.product(SHAPES[:3], [False, True]):
            case = PassedMask(True, *shape, base="global", is_masked=False)
            with self.subTest(case, optimizes=optimizes):
                self.check(case, "becomes", optimizes)

    def test_what_stays(self):
        for is_gather, shape in itertools.product([True, False], SHAPES):
            with self.subTest(case := Case(is_gather, *shape, bound="mask")):
                self.check(case, "stays")

    def test_other_operations_that_llvm_would_get_wrong(self):
        """Each has 256 bytes of the table for its result. The reference is the same function under `lli`."""
        image = random.Random(1).randbytes(OPERAND_BYTES - 1) + bytes(1 + TABLE_BYTES)
        for n, bits in [(32, 32), (64, 16), (24, 32), (4, 16)]:
            vector, operations = f"<{n} x i{bits}>", list(mask_operations(n, bits))
            source = "".join(
                f"""define void @f{at}(ptr %operands, ptr %table) noinline {{
                  %second = getelementptr i8, ptr %operands, i32 512
                  %out = getelementptr i8, ptr %table, i32 {256 * at}
                  %a = load {vector}, ptr %operands
                  %b = load {vector}, ptr %second
                  %m = icmp slt {vector} %a, %b
                  %k = icmp ult {vector} %a, %b
                  %byte = load i8, ptr %operands
                  %y = trunc i8 %byte to i1
                  {operation}
                  ret void
                }}\n"""
                for at, operation in enumerate(operations)
            )
            calls = "".join(f"call void @f{at}(ptr %0, ptr %1)\n" for at in range(len(operations)))
            source += f"define void @kernel(ptr, ptr) {{ {calls} ret void }}"
            self.build(source)
            found, size = self.emulate([image])[OPERAND_BYTES:], 256 * len(operations)
            escaped = "".join(f"\\{byte:02x}" for byte in image[:OPERAND_BYTES])
            (self.folder / "host.ll").write_text(f"""
                {source}
                {(ROOT / "tests/tests/compile/kernels/print.ll").read_text()}
                @operands = global [{OPERAND_BYTES} x i8] c"{escaped}", align 128
                @table = global [{size} x i8] zeroinitializer, align 128
                define i32 @main() {{
                  call void @kernel(ptr @operands, ptr @table)
                  call void @print(ptr @table, i64 {size})
                  ret i32 0
                }}""")
            expected = bytes(map(int, self.run_here("lli-22", "-O1", "host.ll").stdout.split()))
            for at, operation in zip(range(0, size, 256), operations, strict=True):
                with self.subTest(operation):
                    self.assertEqual(found[at : at + 256], expected[at : at + 256])

    def test_a_masked_load_touches_no_page_in_which_no_lane_is_on(self):
        """Its first 8 lanes are the last of a page. The operands say how many are on, and how far to move on."""
        self.build("""
            @pages = global [131072 x i8] zeroinitializer, align 65536
            define void @kernel(ptr %operands, ptr %table) {
              %closed = getelementptr i8, ptr @pages, i32 65536
              %failure = call i32 asm sideeffect "trap0(#1)", "={r0},{r6},{r0},{r1},{r2},~{memory}"(
                i32 226, ptr %closed, i32 65536, i32 0) ; `mprotect`
              store i32 %failure, ptr %table
              %open = getelementptr i32, ptr %closed, i32 -8
              store <8 x i32> splat (i32 7), ptr %open
              %count = load i32, ptr %operands
              %mask = call <32 x i1> @llvm.get.active.lane.mask.v32i1.i32(i32 0, i32 %count)
              %second = getelementptr i32, ptr %operands, i32 1
              %step = load i32, ptr %second
              %start = getelementptr i32, ptr %open, i32 %step
              %new = call <32 x i32> @llvm.masked.load.v32i32.p0(
                ptr align 4 %start, <32 x i1> %mask, <32 x i32> splat (i32 9))
              store <32 x i32> %new, ptr %operands
              ret void
            }""")
        for count, step in [(8, 0), (0, 8)]:
            found = self.emulate([struct.pack("<2I", count, step).ljust(OPERAND_BYTES + TABLE_BYTES, b"\0")])
            self.assertEqual(found[OPERAND_BYTES : OPERAND_BYTES + 4], bytes(4))
            self.assertEqual(struct.unpack_from("<32I", found), (7,) * count + (9,) * (32 - count))

    def test_a_gather_while_another_thread_has_the_scratch_vector(self):
        (self.folder / "taken.c").write_text("unsigned __ptx_opt_scratch_lock[32] = {1};")
        self.run_here(*CLANG, "taken.c")
        for shape, region in itertools.product(SHAPES, [1 << 15, 1 << 17]):
            with self.subTest(case := Case(True, *shape, region, "mask", skew=3 * (shape[1] == 8))):
                self.check(case, "becomes", optimizes=region == 1 << 15, objects=["main.o", "taken.o"])

    def test_threads_that_gather_at_once(self):
        """The gather is in a loop, whose phis must follow the blocks that it adds."""
        self.run_here(*CLANG, HERE / "hexagon_threads.c", "-o", "threads.o")
        source = """
            define void @kernel(ptr %lanes, ptr align 128 dereferenceable(1024) %table) {
              %first = load <32 x i32>, ptr %lanes
              br label %loop
            loop:
              %round = phi i32 [0, %0], [%next, %loop]
              %words = phi <32 x i32> [%first, %0], [%new, %loop]
              %index = and <32 x i32> %words, splat (i32 255)
              %at = getelementptr i32, ptr %table, <32 x i32> %index
              %new = call <32 x i32> @llvm.masked.gather.v32i32.v32p0(
                <32 x ptr> align 4 %at, <32 x i1> splat (i1 true), <32 x i32> poison)
              %next = add i32 %round, 1
              %is_done = icmp eq i32 %next, 5 ; Two rounds lead back to the same index.
              br i1 %is_done, label %end, label %loop
            end:
              store <32 x i32> %new, ptr %lanes
              ret void
            }"""
        self.assertIn("becomes", self.build(source, "--vtcm=param1", objects=["threads.o"]))
        self.run_here("qemu-hexagon", "program")

    def test_lanes_that_differ_need_no_comparison(self):
        for shape in SHAPES:
            with self.subTest(case := Case(False, *shape, bound="rows")):
                self.check(case, "-bit offsets\n")

    def test_bytes_from_an_odd_address(self):
        for is_gather, region in itertools.product([True, False], [1 << 8, 1 << 16]):
            with self.subTest(case := Case(is_gather, 128, 8, region, skew=3)):
                self.check(case, "becomes")

    def test_a_table_of_unknown_size_feeds_a_store_and_a_scatter(self):
        lanes = [(n, bits, f"i{bits}") for n, bits in SHAPES] + [(32, 32, "float"), (64, 16, "half")]
        for (n, bits, lane_type), size in itertools.product(lanes, ["", "=4096"]):
            vector, words, pointers = f"<{n} x {lane_type}>", f"<{n} x i32>", f"<{n} x ptr>"
            # Bytes bound the offsets by themselves, and words do not.
            step, offsets = (4, words) if size else (1, f"<{n} x i8>")
            widen = (
                f"add {words} %offsets, zeroinitializer" if size else f"zext {offsets} %offsets to {words}"
            )
            suffix = f"v{n}{lane_type if lane_type[0] == 'i' else f'f{bits}'}.v{n}p0"
            place = f"align {bits // 8} %from, <{n} x i1> splat (i1 true)"
            source = f"""define void @kernel(ptr %operands, ptr %table) {{
                %offsets = load {offsets}, ptr %operands
                %index = {widen}
                %one = insertelement {pointers} poison, ptr %table, i32 0
                %splat = shufflevector {pointers} %one, {pointers} poison, {words} zeroinitializer
                %from = getelementptr i{bits}, {pointers} %splat, {words} %index
                %v = call {vector} @llvm.masked.gather.{suffix}({pointers} {place}, {vector} poison)
                %values_at = getelementptr i8, ptr %operands, i32 {VALUES_AT}
                store {vector} %v, ptr %values_at
                %to = getelementptr i8, {pointers} %from, i32 1024
                call void @llvm.masked.scatter.{suffix}({vector} %v, {pointers} {place.replace("%from", "%to")})
                ret void
            }}"""
            self.assertEqual(self.build(source, f"--vtcm=param1{size}").count("becomes"), 2)

            chance, width = random.Random(n + bits), bits // 8
            image = bytearray(chance.randbytes(OPERAND_BYTES + TABLE_BYTES))
            indices = [chance.randrange(256) for _ in range(n)]
            image[: step * n] = b"".join(index.to_bytes(step, "little") for index in indices)
            image[OPERAND_BYTES - 1] = 0
            expected = bytearray(image)
            for lane, index in enumerate(indices):
                at = OPERAND_BYTES + width * index
                for to in VALUES_AT + width * lane, at + 1024:
                    expected[to : to + width] = image[at : at + width]
            self.assertTrue(self.emulate([image]) == expected, (n, bits, size))
