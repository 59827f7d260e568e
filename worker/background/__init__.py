"""Slow work on models that is done beside the serving loop."""
