"""Turns what a person wrote into scripts and claims: Markdown, notebooks, prose and repairs."""
