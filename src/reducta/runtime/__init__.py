"""Compilation, threads and progress: how work runs, with nothing of rough sets."""
