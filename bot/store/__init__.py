"""SQLite and its migrations. The store is the truth; Redis only carries work."""
