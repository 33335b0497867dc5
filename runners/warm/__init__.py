"""Saves probes the work that each of them would repeat: warm caches, and warm processes."""
