"""An S3 server on loopback: moto. It checks no signature, but it refuses unsigned requests for private objects."""

import sys
from pathlib import Path
from urllib.parse import quote

from harness.client import Client, Response
from harness.process import Process, free_port

KEY_ID = "test-key"
SECRET = "test-secret-6d1f"


class S3Server(Process):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
        self.spawn(command, lambda: self._send("GET", "").status == 200, {"AWS_EC2_METADATA_DISABLED": "true"})

    def _send(self, method: str, path: str, body: bytes | None = None) -> Response:
        return self.request(method, "/" + quote(path), body)

    def request(self, method: str, target: str, body: bytes | None = None) -> Response:
        """`target` is a path and perhaps a query, as a request line has them."""
        signature = f"AWS4-HMAC-SHA256 Credential={KEY_ID}/20200101/us-east-1/s3/aws4_request, Signature=0"
        headers = {"Authorization": signature, "Content-Type": "application/octet-stream"}
        return Client(self.url).request(body, method=method, path=target, headers=headers)

    def create_bucket(self, name: str) -> None:
        assert self._send("PUT", name).status == 200

    def put(self, path: str, data: bytes) -> None:
        """`path` is bucket/key."""
        assert self._send("PUT", path, data).status == 200

    def get(self, path: str) -> bytes | None:
        reply = self._send("GET", path)
        return reply.body if reply.status == 200 else None
