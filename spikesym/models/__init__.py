"""The public models and their statistics."""
