"""TLS contexts: a lenient one for any server, and a verifying one for secrets."""

import re
import ssl
import warnings
from functools import cache
from pathlib import Path

from archivecrawl.common.errors import JobError

_OP_LEGACY_SERVER_CONNECT = 0x4
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----[^-]++-----END CERTIFICATE-----")


def client_context(*, verify: bool, http2: bool = False) -> ssl.SSLContext:
    """A context that also takes servers without secure renegotiation."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if verify:
        context.load_default_certs()
    else:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    context.options |= _OP_LEGACY_SERVER_CONNECT
    _offer(context, http2)
    return context


@cache
def lenient_context(*, http2: bool = False) -> ssl.SSLContext:
    """Takes any certificate and protocol: a neglected site is the one most worth keeping."""
    context = client_context(verify=False, http2=http2)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.set_ciphers("ALL:!aNULL:@SECLEVEL=0")
    return context


@cache
def verifying_context(ca_file: Path | None, *, http2: bool = False) -> ssl.SSLContext:
    """Trusts the system's authorities, and those in the file."""
    context = ssl.create_default_context()
    _offer(context, http2)
    try:
        for certificate in certificates_in(ca_file):
            context.load_verify_locations(cadata=certificate)
    except ssl.SSLError:
        raise JobError(f"{ca_file}: a certificate in it is damaged.") from None
    return context


def _offer(context: ssl.SSLContext, http2: bool) -> None:
    """Offers one version of HTTP only, since a server that has both would choose HTTP/2."""
    context.set_alpn_protocols(["h2" if http2 else "http/1.1"])


def is_alpn_refusal(error: Exception) -> bool:
    """Whether a server ended the handshake for want of a protocol. Its `reason` may be None."""
    return isinstance(error, ssl.SSLError) and "no application protocol" in str(error)


@cache
def certificates_in(ca_file: Path | None) -> list[bytes]:
    """The file's certificates in DER, the form in which a server sends its own."""
    if ca_file is None:
        return []
    try:
        found = list(map(ssl.PEM_cert_to_DER_cert, _PEM.findall(ca_file.read_text("latin-1"))))
    except OSError as error:
        raise JobError(f"{ca_file}: {error.strerror}") from None
    except ValueError:
        raise JobError(f"{ca_file}: a certificate in it is damaged.") from None
    if not found:
        raise JobError(f'{ca_file}: expected PEM, which has "-----BEGIN CERTIFICATE-----".')
    return found
