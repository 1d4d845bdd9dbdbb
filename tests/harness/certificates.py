"""Private certificate authorities, which live in memory."""

import ssl
from datetime import UTC, datetime, timedelta
from functools import cache
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    def __init__(self, name: str) -> None:
        self._name = x509.Name.from_rfc4514_string(f"CN={name}")
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.pem = self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=None))

    def issue(self, folder: Path, name: str = "node", host: str = "127.0.0.1") -> dict[str, str]:
        """Writes a certificate for `host` into `folder`, and returns the `tls` of a configuration."""
        key = ec.generate_private_key(ec.SECP256R1())
        known_as = x509.IPAddress(ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        files = {
            "certificate": self._sign(subject, key, x509.SubjectAlternativeName([known_as])),
            "key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
            "ca": self.pem,
        }
        folder.mkdir(parents=True, exist_ok=True)
        for role, text in files.items():
            (folder / f"{role}.pem").write_text(text)
        return {role: str(folder / f"{role}.pem") for role in files}

    def client_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=self.pem)
        return context

    def _sign(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType) -> str:
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        certificate = builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256())
        return certificate.public_bytes(Encoding.PEM).decode()


@cache
def trusted_authority() -> Authority:
    """The one that a Client trusts."""
    return Authority("Varve tests")
