"""Gathers and scatters as HVX, run under QEMU against one lane at a time in Python."""

import itertools
import random
import subprocess
from dataclasses import dataclass

from support import HERE, OURS, InFolder

OPERAND_BYTES, TABLE_BYTES = 2048, 1 << 18
MASK_AT, VALUES_AT = 512, 1024
SHAPES = [(32, 32), (64, 16), (32, 16), (128, 8)]
HEXAGON = "hexagon-unknown-linux-musl"
LLC = ["llc-22", "-mcpu=hexagonv66", "-mattr=+hvxv66,+hvx-length128b", "-filetype=obj"]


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


class Hvx(InFolder):
    def setUp(self):
        super().setUp()
        flags = [f"--target={HEXAGON}", "-mv66", "-O1", "-G0", "-fno-pic", "-ffreestanding"]
        self.run_here("clang-22", *flags, "-c", HERE / "hexagon_main.c", "-o", "main.o")

    def check(self, case, remark, optimizes=False):
        (self.folder / "in.ll").write_text(case.ir())
        vtcm = "table" if case.base == "global" else "param1"
        notes = self.run_here(OURS, "compile", "in.ll", "--emit=hvx", "--vtcm", vtcm, "-o", "out.ll").stderr
        self.assertIn(remark, notes)
        self.assertNotIn("llvm.masked", (self.folder / "out.ll").read_text())
        if optimizes:
            self.run_here("opt-22", "-O2", "-S", "out.ll", "-o", "out.ll")
        self.run_here(*LLC, "out.ll", "-o", "kernel.o")
        self.run_here("ld.lld-22", "-static", "main.o", "kernel.o", "-o", "program")
        chance = random.Random(repr(case))
        images = [case.image(chance) for _ in range(12)]
        command = ["qemu-hexagon", self.folder / "program"]
        found = subprocess.run(command, input=b"".join(images), stdout=subprocess.PIPE, check=True).stdout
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

    def test_lanes_that_differ_need_no_comparison(self):
        for shape in SHAPES:
            with self.subTest(case := Case(False, *shape, bound="rows")):
                self.check(case, "-bit offsets\n")

    def test_bytes_from_an_odd_address(self):
        for is_gather, region in itertools.product([True, False], [1 << 8, 1 << 16]):
            with self.subTest(case := Case(is_gather, 128, 8, region, skew=3)):
                self.check(case, "becomes")
