"""A loopback proxy that stands for a network link."""

import socket
import threading
from contextlib import suppress

Address = tuple[str, int]


class Link:
    """Forwards `address` to `target`. While `requests` or `replies` is clear, those bytes wait, as on a cut cable."""

    def __init__(self, address: Address, target: Address) -> None:
        self.requests = threading.Event()
        self.replies = threading.Event()
        self.mend()
        self._target = target
        self._sockets: set[socket.socket] = set()
        self._listener = socket.create_server(address)
        threading.Thread(target=self._accept, daemon=True).start()

    def mend(self) -> None:
        self.requests.set()
        self.replies.set()

    def break_connections(self) -> None:
        hang_up(*self._sockets.copy())

    def close(self) -> None:
        hang_up(self._listener)
        self._listener.close()
        self.break_connections()
        self.mend()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        self._sockets.add(client)
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            replies = threading.Thread(target=copy, args=(server, client, self.replies), daemon=True)
            replies.start()
            copy(client, server, self.requests)
            replies.join()
        self._sockets.discard(client)


def copy(source: socket.socket, sink: socket.socket, is_open: threading.Event) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            is_open.wait()
            sink.sendall(data)
    is_open.wait()
    hang_up(source, sink)


def hang_up(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
