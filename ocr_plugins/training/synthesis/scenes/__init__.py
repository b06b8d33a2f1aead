"""Synthetic pages and signs with line-level and pixel-level ground truth.

Lengths are in pixels, or in body heights where they multiply one. The argument of `rng.bernoulli`
is the probability of the effect that follows; ranges cover the values of real pages and signs.
"""
