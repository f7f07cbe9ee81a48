"""Data sets: the named ones, and users' arrays and image folders."""
