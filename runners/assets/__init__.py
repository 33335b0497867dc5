"""What a script reads and cannot fetch itself, since it has no network."""
