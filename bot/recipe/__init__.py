"""The recipe and a repository's settings: what each can say, and how its YAML is read."""
