"""A file for each format in which a document is written, listed in `order.py`."""
