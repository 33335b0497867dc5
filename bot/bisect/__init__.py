"""Finds change points in plain numbers. It knows nothing of builds, and imports nothing else of ours."""
