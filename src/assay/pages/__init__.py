"""Showing results: words for numbers, the frame of a page, and charts."""
