"""Lets a worker go on computing while Redis runs its commands."""

from typing import Any

from bayesq.protocol.scripts import Command


class PipelinedConnection:
    """A connection of its own: send now, and read the replies later, in the order of sending."""

    def __init__(self, pool: Any) -> None:
        self._pool = pool
        self._connection: Any = None

    def send(self, *commands: Command) -> None:
        self._connection = self._connection or self._pool.get_connection()
        self._connection.send_packed_command(
            self._connection.pack_commands(commands), check_health=False
        )

    def receive(self) -> Any:
        return self._connection.read_response()

    def reset(self) -> None:
        """Must follow any error, since replies may be left unread."""
        if self._connection:
            self._connection.disconnect()
            self._pool.release(self._connection)
        self._connection = None
