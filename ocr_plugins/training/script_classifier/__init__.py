"""Training and fine-tuning of the script classifier (`scripts`)."""
