"""Extremal regions: their tree, its subpaths, and the SVM that scores them as characters."""
