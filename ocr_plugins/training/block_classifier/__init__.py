"""Training of the block classifier of Mallappa et al. (`blocks`)."""
