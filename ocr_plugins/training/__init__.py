"""Training of the bundled models, and fine-tuning on user data. Requires the extra `train`."""
