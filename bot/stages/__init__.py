"""The steps of a search. Each is a pure function of the evidence, and returns `Need` or `Done`."""
