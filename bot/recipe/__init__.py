"""Text that a person wrote, turned into a validated recipe."""
