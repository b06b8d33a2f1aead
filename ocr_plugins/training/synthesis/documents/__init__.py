"""Document pages typeset by Typst, with ground truth for words, lines, blocks and table cells.

Pages are composed at random from components. Lengths are in points unless a name says otherwise.
A literal probability is the fraction of pages or components that get the feature, and a literal
range spans the values that printed documents show.
"""
