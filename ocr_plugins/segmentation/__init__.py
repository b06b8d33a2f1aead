"""The preprocessing stage: detecting text lines, and binarizing each into a strip."""
