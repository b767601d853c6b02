import unittest

from score import hot

PROFILE = """\
k before: 9 executed
       9  IADD3 R0, R0, 0x1, RZ
k after: 20 executed
       1  S2R R0, SR_TID.X
       1  IMAD R0, R0, 0x3, RZ
       6  @!P0 LOP3.LUT R1, R0, 0xf, RZ, 0xc0, !PT
       6  FADD R2, R2, R3
       6  ISETP.NE.AND P0, PT, R1, RZ, PT
       0  SHF.L.U32 R1, R1, 0x2, RZ
"""


class HotBlocks(unittest.TestCase):
    def test_blocks_are_runs_of_equal_counts_in_the_new_version(self):
        blocks = list(hot.blocks_after(PROFILE))
        found = [(block.runs, block.integer_opcodes, block.share) for block in blocks]
        self.assertEqual(found, [(1, ["IMAD"], 0.05), (6, ["LOP3", "ISETP"], 0.6)])

    def test_the_hottest_block_comes_first(self):
        lines = hot.render("file", list(hot.blocks_after(PROFILE)), limit=1).splitlines()
        self.assertEqual(lines[0], "== file: 65% integer; LOP3 30%, ISETP 30%, IMAD 5%")
        self.assertEqual(lines[1], "60% of k, run 6 times")
        self.assertEqual(len(lines), 5)
