"""Training of the model that scores recognized words."""
