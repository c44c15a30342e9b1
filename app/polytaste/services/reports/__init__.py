"""Experiments on a store or on files, and the reports that they write."""
