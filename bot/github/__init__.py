"""Commands, checks and watches on GitHub, and the publisher that speaks there."""
