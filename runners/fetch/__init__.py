"""Brings in what a sandbox cannot, since it has no network: pages, files, repositories, models and data."""
