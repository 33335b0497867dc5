"""The files, issues and checkouts that a caller on this machine names."""
