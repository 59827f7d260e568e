"""A connection of its own, on which a worker can send now and read the reply later."""

from typing import Any

from bayesq.producer.connection import Command


class Line:
    def __init__(self, pool: Any) -> None:
        self._pool = pool
        self._connection: Any = None
        self._unread = 0

    @property
    def busy(self) -> bool:
        return self._unread > 0

    def send(self, *commands: Command) -> None:
        assert not self.busy
        self._connection = self._connection or self._pool.get_connection()
        self._unread = len(commands)
        self._connection.send_packed_command(
            self._connection.pack_commands(commands), check_health=False
        )

    def receive(self) -> Any:
        """The reply to the last command sent."""
        unread, self._unread = self._unread, 0
        return [self._connection.read_response() for _ in range(unread)][-1]

    def hang_up(self) -> None:
        """Must follow any error, since replies may be left unread."""
        if self._connection:
            self._connection.disconnect()
            self._pool.release(self._connection)
        self._connection, self._unread = None, 0
