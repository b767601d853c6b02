#!/usr/bin/env python3
"""Builds the files of the corpus that are missing, and prints the path of every file."""

import argparse
import sys

from corpus.build import add_corpus_options, build_corpus
from corpus.toolchain import BuildError

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_options(parser)
    try:
        print(*build_corpus(parser.parse_args()).files(), sep="\n")
    except (BuildError, OSError) as error:
        sys.exit(str(error))
