"""Training of the text detector (`textmap`)."""
