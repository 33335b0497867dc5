"""Rewrites scripts: into ones that check themselves, into smaller ones, and into tests. Nothing here runs them."""
