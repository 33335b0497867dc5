"""Runs a whole backlog of reports through the engine."""
