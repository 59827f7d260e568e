"""What `bayesq serve` serves: metrics, a health check and the console."""

from bayesq.web.server import serving

__all__ = ["serving"]
