"""Compares the machine code that ptxas makes of PTX before and after ptx-opt."""
