"""One certificate, with which the sandbox's programs know each other, and the admin's token."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from launcher.loopback import HOST
from launcher.private_files import write_private


@dataclass(frozen=True)
class Credentials:
    certificate: Path
    key: Path
    token_file: Path

    @classmethod
    def of(cls, folder: Path) -> Self:
        """Returns the folder's credentials, making them on first use."""
        credentials = cls(folder / "tls.crt", folder / "tls.key", folder / "tokens.csv")
        if not credentials.token_file.exists():
            credentials._generate()
        return credentials

    @property
    def token(self) -> str:
        return self.token_file.read_text().partition(",")[0]

    def _generate(self) -> None:
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string("CN=gpudeck-sandbox")
        now = datetime.now(UTC)
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=3650))
            .add_extension(
                x509.SubjectAlternativeName([x509.IPAddress(ip_address(HOST))]), critical=False
            )
            .sign(key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        key_bytes = key.private_bytes(
            pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        write_private(self.key, key_bytes.decode())
        write_private(self.certificate, certificate.public_bytes(pem).decode())
        write_private(self.token_file, f"{secrets.token_hex()},admin,admin,system:masters\n")
