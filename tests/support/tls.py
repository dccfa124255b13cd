"""Certificates for TLS servers: one that no browser would trust, and a private authority's."""

import ssl
import warnings
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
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


def good_context(directory, *names):
    """A server's context with a valid certificate for the names, from the authority in `ca.pem`."""
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    issuer, own = (x509.Name.from_rfc4514_string(f"CN={name}") for name in ("Test CA", names[0]))

    def sign(subject, extension):
        dates = datetime(2001, 1, 1), datetime(2101, 1, 1)
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, *dates)
        identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        authority = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(identifier)
        builder = builder.add_extension(identifier, False).add_extension(authority, False)
        usage = x509.KeyUsage(True, *[False] * 4, subject == issuer, *[False] * 3)
        builder = builder.add_extension(usage, True).add_extension(extension, True)
        return builder.sign(key, hashes.SHA256()).public_bytes(pem)

    (directory / "ca.pem").write_bytes(sign(issuer, x509.BasicConstraints(True, None)))
    (directory / "good.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + sign(own, x509.SubjectAlternativeName(map(x509.DNSName, names)))
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "good.pem")
    return context


def server_context(directory, version=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.load_cert_chain(bad_certificate(directory))
    if version:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version = context.maximum_version = version
    return context
