"""A loopback TCP proxy that can lose what passes through it."""

import socket
import threading
from contextlib import suppress

from harness.process import free_port


class Proxy:
    """Forwards its own port to `target_port`, both on 127.0.0.1. Use it as a context manager."""

    def __init__(self, target_port: int) -> None:
        self._listener = socket.create_server(("127.0.0.1", free_port()))
        self._target = ("127.0.0.1", target_port)
        self._trap: tuple[bytes, bool] | None = None
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.cuts = 0
        self.refusing = False  # While true, new connections are closed at once.

    def cut_at(self, text: bytes, *, deliver: bool) -> None:
        """Cuts the client off when it next sends `text`. With `deliver` the server still gets that request."""
        self._trap = (text, deliver)

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            if self.refusing:
                return
            replies = threading.Thread(target=self._copy_replies, args=(server, client), daemon=True)
            replies.start()
            while request := client.recv(1 << 20):
                trap = self._trap
                if trap and trap[0] in request:
                    self._trap = None
                    self.cuts += 1
                    client.shutdown(socket.SHUT_RDWR)
                    if trap[1]:
                        server.sendall(request)
                        replies.join(timeout=5)
                    break
                server.sendall(request)
            server.shutdown(socket.SHUT_RDWR)

    @staticmethod
    def _copy_replies(server: socket.socket, client: socket.socket) -> None:
        with suppress(OSError):
            while reply := server.recv(1 << 20):
                client.sendall(reply)
            client.shutdown(socket.SHUT_RDWR)
