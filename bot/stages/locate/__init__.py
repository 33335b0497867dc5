"""Finds the releases between which behaviour changes."""
