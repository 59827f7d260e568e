"""What keeps memory bounded and models current. One worker does a round about every second."""

from bayesq.worker.upkeep.rounds import Upkeep

__all__ = ["Upkeep"]
