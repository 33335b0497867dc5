"""A finding as one document, rendered as a comment, in a terminal or on a page."""
