"""From the builds that a recipe names to targets, and from a target to what a runner must install."""
