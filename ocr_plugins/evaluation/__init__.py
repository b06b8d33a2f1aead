"""Measuring recognized text against ground truth."""
