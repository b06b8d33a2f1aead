"""Batches of inputs: scheduling on processes or a cluster, and atomic, resumable output."""
