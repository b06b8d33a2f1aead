"""Training of the layout relation model."""
