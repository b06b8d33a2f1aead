"""The routing stage: which strips are text, their orientation, and the script and packs of each word."""
