"""The service as three jobs of a GitHub Actions workflow: gate, run and post."""
