"""Transforms from a corpus to numbers. Those that are fitted are plain data, so they can be saved."""
