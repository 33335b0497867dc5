"""What a runner keeps on disk between probes, and the locks that guard it."""
