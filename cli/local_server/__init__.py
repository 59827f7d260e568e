"""The server that bayesq runs for itself when no URL is set."""

from bayesq.cli.local_server.binaries import find_binary
from bayesq.cli.local_server.server import LocalServer
from bayesq.cli.local_server.watch import watched

__all__ = ["LocalServer", "find_binary", "watched"]
