"""The pipeline behind the interfaces of pytesseract and OCRmyPDF."""
