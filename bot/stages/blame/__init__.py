"""Follows a change to its cause: a dependency, a nightly or a commit."""
