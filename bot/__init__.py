"""Decides and reports. Never executes a recipe's code."""
