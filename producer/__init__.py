"""What upstream services import: the clients, their results and their errors."""

from bayesq.producer.async_client import AsyncClient
from bayesq.producer.client import Client
from bayesq.protocol.errors import (
    BayesqError,
    Busy,
    ConfigError,
    NoWorker,
    Rejected,
    Timeout,
    Unavailable,
)
from bayesq.protocol.wire.answers import Explanation, Receipt, Result, Summary, Word

__all__ = [
    "AsyncClient",
    "BayesqError",
    "Busy",
    "Client",
    "ConfigError",
    "Explanation",
    "NoWorker",
    "Receipt",
    "Rejected",
    "Result",
    "Summary",
    "Timeout",
    "Unavailable",
    "Word",
]
