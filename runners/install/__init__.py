"""Installs a build: wheels with uv, conda environments, commits from source, and the Python for each."""
