"""Training of Tesseract's traineddata files in torch: the bundled packs and users' own."""
