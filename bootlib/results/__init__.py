"""Intervals, tables and the paper's figures. Nothing here needs torch."""
