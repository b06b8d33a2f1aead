"""`ocr-plugins review`: a local web application that edits JSON results in place."""
