"""Reads what a probe recorded. A stranger's code may have written any of it."""
