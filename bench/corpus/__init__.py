"""Builds the corpus: PTX that real compilers make of other people's programs."""
