"""The webhook and the pages, behind gunicorn. It talks to the store alone, so it answers while Redis is down."""
