"""TLS servers that no browser would trust."""

import ssl
import warnings
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import NameOID


def bad_certificate(directory):
    """A file with a key and a certificate that is self-signed, expired, and for another name."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "elsewhere.test")])
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), 1, datetime(2001, 1, 1), datetime(2002, 1, 1)
    ).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, directory / "server.pem"
    path.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.public_bytes(pem)
    )
    return path


def server_context(directory, version=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.load_cert_chain(bad_certificate(directory))
    if version:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version = context.maximum_version = version
    return context
