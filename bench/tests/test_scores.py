import unittest
from xml.etree import ElementTree

from score import chart, report
from score.sass import Kernel
from score.scores import Board, FileScore, KernelScore, Unscored, better_same_worse


def file(name: str, *instructions: tuple[int, int], is_debug: bool = False) -> FileScore:
    kernels = [
        KernelScore(name, f"k{index}", Kernel(before, 32, 0, 0, 0, 0), Kernel(after, 16, 0, 0, 0, 0))
        for index, (before, after) in enumerate(instructions)
    ]
    return FileScore(name, kernels, is_debug=is_debug)


RESULTS: list[FileScore | Unscored] = [
    file("many", (100, 101), (101, 100), (10, 20), (20, 10), (7, 7)),
    file("<one> & only", (100, 25)),
    file("debug", (1, 100), is_debug=True),
    Unscored("hopper", "needs wgmma", is_failure=False),
]
BOARD = Board("sm_90", measured=False, results=RESULTS)


class Means(unittest.TestCase):
    def test_files_weigh_the_same_and_debug_code_nothing(self) -> None:
        self.assertAlmostEqual(BOARD.ratio, 0.5)
        self.assertAlmostEqual(BOARD.register_ratio, 0.5)
        self.assertEqual(better_same_worse(BOARD.kernels), (3, 1, 2))


class Report(unittest.TestCase):
    def test_exactly_one_percent_is_not_more_than_one_percent(self) -> None:
        self.assertRegex(report.render(BOARD, None), r"more than 1% worse +1 \(16.7%\)")

    def test_names_what_it_leaves_out(self) -> None:
        text = report.render(BOARD, None)
        self.assertIn("Left out hopper: needs wgmma", text)
        self.assertIn("Not in the overall figures: debug", text)

    def test_a_board_of_failures_has_no_mean(self) -> None:
        board = Board("sm_90", measured=False, results=[Unscored("a", "crashed", is_failure=True)])
        self.assertTrue(board.has_failures)
        self.assertIn("FAILED a: crashed", report.render(board, 3))
        self.assertNotIn("overall", report.render(board, 3))


class Chart(unittest.TestCase):
    def test_names_are_text_and_the_best_file_is_first(self) -> None:
        svg = ElementTree.fromstring(chart.render(BOARD, BOARD))
        names = {result.name for result in RESULTS}
        self.assertEqual([label.text for label in svg if label.text in names], ["<one> & only", "many"])

    def test_the_axis_holds_every_ratio_and_one(self) -> None:
        for ratio in 0.03, 0.86, 1.0, 1.47, 9.5:
            axis = chart.Axis.covering([ratio])
            self.assertIn(1, axis.ticks)
            self.assertTrue(chart.PLOT_LEFT <= axis.x(ratio) <= chart.PLOT_RIGHT, ratio)
