"""Which builds exist (releases, nightlies, commits) and what goes with each."""
