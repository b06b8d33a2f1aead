"""Training of the classifier that separates text from non-text strips (`sifter`)."""
