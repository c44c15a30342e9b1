"""Sparse rows, top-k, and how kernels are compiled and run."""
