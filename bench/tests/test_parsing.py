import unittest

from score import ptx, sass

LOG = """\
ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'first' for 'sm_90'
ptxas info    : Function properties for first
    16 bytes stack frame, 12 bytes spill stores, 8 bytes spill loads
ptxas info    : Used 40 registers, used 0 barriers, 1024 bytes smem
ptxas info    : Function properties for callee
    0 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
ptxas info    : Compiling entry function 'second' for 'sm_90'
ptxas info    : Function properties for second
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 4 registers, used 0 barriers
"""
LISTING = """\
//--------------------- .text.second --------------------------
\t.section\t.text.second,"ax",@progbits
        /*0000*/                   EXIT ;
        /*0010*/                   NOP;
\t.section\t.nv.constant0.second,"a",@progbits
\t.zero\t\t528
//--------------------- .text.first --------------------------
\t.section\t.text.first,"ax",@progbits
.text.first:
        /*0000*/                   FADD.FTZ R1, R2, R3 ;
        /*0010*/              @!P0 DMUL R2, R2, R4 ;
.L_x_0:
        /*0020*/              @UP1 HFMA2.BF16_V2 R1, R2, R3, R4 ;
        /*0030*/                   UFFMA UR1, UR2, UR3, UR4 ;
        /*0040*/                   HFMA2.MMA R3, -RZ, RZ, 0, 0 ;
        /*0050*/                   HADD2.F32 R1, -RZ, R2.H0_H0 ;
        /*0060*/                   IADD3 R1, R2, R3, RZ ;
        /*10000*/                  BRA `(.L_x_0);
        /*10010*/                  NOP ;
"""


class MachineCode(unittest.TestCase):
    def test_counts_each_kernel_with_its_callees_and_without_nops(self) -> None:
        kernels = sass.count_kernels(LOG, LISTING)
        counts = {name: (k.instructions, k.registers, k.spill_bytes) for name, k in kernels.items()}
        self.assertEqual(counts, {"first": (8, 40, 28), "second": (1, 4, 0)})

    def test_moves_and_conversions_are_not_float_arithmetic(self) -> None:
        self.assertEqual(sass.count_kernels(LOG, LISTING)["first"].float_operations, (1, 1, 2))

    def test_shown_code_has_no_addresses(self) -> None:
        shown = sass.without_addresses(sass.sections(LISTING)["second"])
        self.assertEqual(shown.split(), ["EXIT", ";", "NOP;"])


class Ptx(unittest.TestCase):
    def test_a_plain_target_fits_any_architecture(self) -> None:
        self.assertEqual(ptx.fit(b".target sm_20\n", "sm_120"), (b".target sm_20\n", "sm_120"))

    def test_a_suffix_stays_only_on_its_own_architecture(self) -> None:
        text = b".version 9.4\n.target sm_90a\n"
        self.assertEqual(ptx.fit(text, "sm_90"), (text, "sm_90a"))
        self.assertEqual(ptx.fit(text, "sm_120"), (b".version 9.4\n.target sm_90\n", "sm_120"))

    def test_only_the_target_makes_a_file_debug_code(self) -> None:
        self.assertTrue(ptx.is_debug(b".target sm_90, debug\n"))
        self.assertFalse(ptx.is_debug(b".target sm_90\n.section .debug_info {}\n"))

    def test_a_kernel_ends_at_its_own_closing_brace(self) -> None:
        kernel = ".visible .entry k(\n.param .u32 p\n)\n{\n{ mov.b64 {a, b}, c; } // }\nret;\n}\n"
        text = f".entry declared();\n// .entry comment() {{}}\n{kernel}.func f() {{ ret; }}\n"
        self.assertEqual(ptx.kernels(text.encode()), {"k": kernel})

    def test_numbered_registers_are_cleared_where_they_are_declared(self) -> None:
        cleared = ptx.clear_registers(b".reg .pred %p<1>;\n\t.reg .f32 \t%f<2>;\n.reg .b8 c;")
        self.assertEqual(cleared.count(b"mov."), 3)
        self.assertIn(b"%p<1>; mov.pred %p0, 0;\n", cleared)
        self.assertIn(b"%f<2>; mov.b32 %f0, 0; mov.b32 %f1, 0;\n", cleared)

    def test_a_pragma_does_not_hide_a_kernel(self) -> None:
        kernel = '.entry k() .pragma "nounroll"; { ret; }'
        self.assertEqual(ptx.split(f"head\n{kernel}tail".encode()), ({"k": kernel + "\n"}, "head\ntail"))
