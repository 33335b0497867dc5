"""Resolves and installs releases."""
