"""The `Settings` that clients take."""

from bayesq.protocol.settings import Settings

__all__ = ["Settings"]
