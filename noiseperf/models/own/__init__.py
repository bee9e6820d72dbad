"""A user's own models and losses: loading them, telling when they changed, and running them."""
