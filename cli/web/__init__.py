"""What `bayesq serve` serves: metrics, a health check and the console."""

from bayesq.cli.web.server import serving

__all__ = ["serving"]
