"""Builds the files that the command line selects."""

import argparse
import fcntl
import re
import shutil
from pathlib import Path

from . import general, hot
from .recipe import Corpus
from .toolchain import CACHE, BuildError, Toolchain

SETS = {"general": general.PROJECTS, "hot": hot.PROJECTS}


def regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("--corpus", type=Path, default=CACHE / "corpus", metavar="DIR", help="default: %(default)s")
    option("--set", choices=list(SETS), help="take only the files of this set")
    option("--only", type=regex, metavar="REGEX", help="take only the files whose names match")
    option("--skip", type=regex, metavar="REGEX", help="leave out the files whose names match")


def build_corpus(arguments: argparse.Namespace) -> Corpus:
    def is_wanted(name: str) -> bool:
        only, skip = arguments.only, arguments.skip
        return not (only and not only.search(name)) and not (skip and skip.search(name))

    tools = CACHE / "tools"
    tools.mkdir(parents=True, exist_ok=True)
    # Runs share the tools and the scratch folder, so they take turns.
    with (tools / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        corpus = Corpus(arguments.corpus.resolve(), Toolchain(tools), is_wanted)
        for set_name, projects in SETS.items():
            if arguments.set in (None, set_name):
                corpus.add_set(set_name, projects)
        shutil.rmtree(corpus.scratch)
    if not corpus.names:
        raise BuildError("--set, --only and --skip leave no file")
    return corpus
