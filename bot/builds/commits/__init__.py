"""The commits that a repository holds, what each changes, and how suspect it is."""
