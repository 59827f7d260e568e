"""Judges a model by its own examples, and fits its settings to them."""
