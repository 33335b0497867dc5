"""Many runs for one purpose. Each is an ordinary run of the engine."""
