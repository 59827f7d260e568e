"""A TCP proxy on loopback that cuts connections and drops replies."""

import select
import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, port):
        self._upstream = "127.0.0.1", port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self.dropped = 0
        self._marker, self._times = b"", 0
        self._clients, self._threads = set(), []
        self._lock, self._closing = threading.Lock(), threading.Event()

    def __enter__(self):
        self._spawn(self._accept)
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._threads[0].join()
        self.cut()
        for thread in self._threads:
            thread.join()
        self._listener.close()

    def cut(self):
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def drop_replies(self, marker, times=1):
        """Lets requests that hold `marker` run, then hangs up in place of the reply."""
        with self._lock:
            self._marker, self._times = marker, times

    def _spawn(self, target, *args):
        self._threads.append(threading.Thread(target=target, args=args, daemon=True))
        self._threads[-1].start()

    def _accept(self):
        while not self._closing.is_set():
            if select.select([self._listener], [], [], 0.05)[0]:
                client = self._listener.accept()[0]
                self._clients.add(client)
                self._spawn(self._relay, client)

    def _relay(self, client):
        with suppress(OSError), client, socket.create_connection(self._upstream) as server:
            for each in client, server:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            marked = False
            while data := (ready := select.select([client, server], [], [])[0][0]).recv(1 << 18):
                if ready is client:
                    marked |= bool(self._times) and self._marker in data
                    server.sendall(data)
                elif marked and self._takes_a_drop():
                    break
                else:
                    marked = False
                    client.sendall(data)
        self._clients.discard(client)

    def _takes_a_drop(self):
        with self._lock:
            taken = bool(self._times)
            self._times, self.dropped = self._times - taken, self.dropped + taken
            return taken
