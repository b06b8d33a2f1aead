"""Using the visible text of a born-digital PDF page in place of recognition."""
