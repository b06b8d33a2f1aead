"""Synthetic training data: text, fonts, rendering and augmentation."""
