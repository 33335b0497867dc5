"""The frozen types that the search reads and writes."""
