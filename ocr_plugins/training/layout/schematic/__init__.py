"""Schematic pages: word boxes and graphics without pixels, far cheaper than typeset pages.

All lengths are in ems of the page's body text, and text runs from left to right.
"""
