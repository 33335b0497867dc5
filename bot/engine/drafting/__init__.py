"""Asks a language model for a script, where a report has none or its own settles nothing."""
