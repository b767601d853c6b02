import json
import unittest
from xml.etree import ElementTree

from score import chart, export, occupancy, report
from score.sass import Kernel
from score.scores import Board, Execution, FileScore, KernelScore, Unscored, better_same_worse

BEFORE, AFTER = Kernel(10, 32, 0, 0, 0, 0), Kernel(8, 16, 0, 0, 0, 0)


def file(name: str, *runs: tuple[int, int] | str, is_debug: bool = False) -> FileScore:
    """A kernel for each pair of executed counts, and for each reason not to run."""
    executions = [Execution(not_run=run) if isinstance(run, str) else Execution([run]) for run in runs]
    kernels = [KernelScore(name, f"k{index}", BEFORE, AFTER, it) for index, it in enumerate(executions)]
    return FileScore(name, kernels, is_debug=is_debug)


def board(*results: FileScore | Unscored) -> Board:
    sets = {result.name: "hot" if "only" in result.name else "general" for result in results}
    return Board("sm_90", measured=False, results=results, set_of=sets)


RESULTS: list[FileScore | Unscored] = [
    file("many", (100, 101), (101, 100), (10, 20), (20, 10), (7, 7), "stores nothing"),
    file("<one> & only", (100, 25)),
    file("idle", "stores nothing"),
    file("debug", (1, 100), is_debug=True),
    Unscored("hopper", "needs wgmma", is_failure=False),
]
BOARD = board(*RESULTS)


class Means(unittest.TestCase):
    def test_files_weigh_the_same_and_debug_code_and_idle_kernels_nothing(self) -> None:
        self.assertAlmostEqual(BOARD.executed_ratio or 0, 0.5)
        self.assertAlmostEqual(BOARD.median_executed_ratio or 0, 0.625)
        self.assertAlmostEqual(BOARD.static_ratio, 0.8)
        self.assertAlmostEqual(BOARD.register_ratio, 0.5)
        self.assertEqual(better_same_worse(BOARD.kernels), (3, 1, 2))

    def test_a_kernel_is_the_geometric_mean_of_its_launches(self) -> None:
        self.assertEqual(Execution([(8, 1), (50, 100)]).ratio, 0.5)
        self.assertEqual(Execution([(49, 1), (1, 49), (3, 3)]).ratio, 1)


class Occupancy(unittest.TestCase):
    def test_registers_may_grow_to_the_next_step(self) -> None:
        for arch, directive, before, most in [
            ("sm_90", "", 8, 32),
            ("sm_90a", "", 33, 40),
            ("sm_90", "", 169, 255),
            ("sm_120a", "", 8, 40),
            ("sm_90", ".reqntid 32, 32", 33, 64),
            ("sm_90", ".reqntid 288", 97, 168),
            ("sm_90", "// .reqntid 1024", 33, 40),
            ("sm_90", ".maxntid 1024, 1, 1", 33, 40),
            ("sm_90", ".maxntid 32", 8, 64),
        ]:
            kernel = f".entry k()\n{directive}\n{{ ret; }}"
            allowed = [after for after in range(1, 256) if not occupancy.is_lost(kernel, arch, before, after)]
            self.assertEqual(allowed, list(range(1, most + 1)), (arch, directive))


class Report(unittest.TestCase):
    def test_each_set_has_a_column(self) -> None:
        self.assertRegex(
            report.render(BOARD, None), r"general +hot +all\nExecuted.* 1.0000 +0.2500 +0.5000\n"
        )

    def test_exactly_one_percent_is_not_more_than_one_percent(self) -> None:
        self.assertRegex(report.render(BOARD, None), r"more than 1% worse +1 +0 +1\n")

    def test_names_what_it_leaves_out(self) -> None:
        text = report.render(BOARD, None)
        self.assertIn("Left out hopper: needs wgmma", text)
        self.assertIn("Not in the overall figures: debug", text)
        self.assertIn("2 stores nothing", text)

    def test_names_kernels_that_differ_or_lose_occupancy(self) -> None:
        execution = Execution([(4, 2)], difference="another byte at 8")
        kernel = KernelScore("f", "k", BEFORE, BEFORE._replace(registers=33), execution, loses_occupancy=True)
        text = report.render(board(FileScore("f", [kernel])), 1)
        self.assertIn("DIFFERS f k: another byte at 8", text)
        self.assertIn("Occupancy lost:\n  32 -> 33 registers, 0.5000 (4 -> 2) f k", text)

    def test_a_board_on_which_nothing_ran_has_only_a_static_ratio(self) -> None:
        text = report.render(board(file("idle", "stores nothing")), 3)
        self.assertRegex(text, r"overall +- +0/1 +0/0/0 +0.8000")

    def test_a_board_of_failures_has_no_mean(self) -> None:
        failed = board(Unscored("a", "crashed", is_failure=True))
        self.assertTrue(failed.has_failures)
        self.assertIn("FAILED a: crashed", report.render(failed, 3))
        self.assertNotIn("overall", report.render(failed, 3))

    def test_json_has_each_kernel_before_and_after(self) -> None:
        [exported] = json.loads(export.render([BOARD]))
        kernel = exported["files"]["<one> & only"]["kernels"]["k0"]
        self.assertEqual((kernel["executed"], kernel["registers"]), ([[100, 25]], [32, 16]))
        self.assertAlmostEqual(exported["sets"]["hot"]["executed_ratio"], 0.25)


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
