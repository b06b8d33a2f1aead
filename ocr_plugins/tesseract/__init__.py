"""The interface to Tesseract: finding and downloading packs, and the pool of engines."""
