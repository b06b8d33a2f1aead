"""Training of Saric's character classifier (`characters`)."""
