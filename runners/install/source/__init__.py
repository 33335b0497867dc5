"""Makes a build of a commit."""
