"""Executes one probe. Knows nothing of GitHub or of the bot, and holds no GitHub secret."""
