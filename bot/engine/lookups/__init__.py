"""Answers a search's questions: from indexes, repositories and recorded tensors."""
