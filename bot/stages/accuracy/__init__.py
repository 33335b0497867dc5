"""Accuracy tables: models by mode, build and device."""
