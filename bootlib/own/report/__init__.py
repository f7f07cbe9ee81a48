"""Should I bag? The answer, and the page that gives it."""
