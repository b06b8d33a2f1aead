"""Separating the foreground of each detected line from its background."""
