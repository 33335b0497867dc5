"""Runs inside the build under test: standard library only, Python 3.6 and newer."""
