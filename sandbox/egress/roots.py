"""The certificate authorities (CAs) that are trusted: the system's, and those in a company's own files."""

import logging
import os
import re
import ssl
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

log = logging.getLogger(__name__)

VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
ADVICE = "If your company has a CA of its own, add that CA's PEM file to `outbound.ca_files` in the policy"

_SYSTEM_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
_MAX_FILE = 4 << 20


def is_the_systems(path: str) -> bool:
    return os.path.realpath(path) in map(os.path.realpath, (*_SYSTEM_FILES, "/etc/ssl/certs"))


def system() -> bytes:
    """Some builds of Python have a bundle of their own, which lacks what was added to the system's store."""
    usual = None if os.environ.get("SSL_CERT_FILE") else next(filter(os.path.exists, _SYSTEM_FILES), None)
    files = {os.path.realpath(each) for each in (ssl.get_default_verify_paths().cafile, usual) if each}
    if not files:  # as on Windows, whose store is no file
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        return "".join(map(ssl.DER_cert_to_PEM_cert, stored)).encode()
    return b"\n".join(certificate for file in sorted(files) for certificate in _in(Path(file)))


def read(paths: Iterable[str]) -> bytes:
    """Only certificates are taken, since a sandbox gets the result and a PEM file may also hold a key."""
    found: list[bytes] = []
    for path in map(Path, paths):
        files = sorted(path.glob("*")) if os.path.isdir(path) else [path]
        if not (usable := [each for file in files for each in _in(file) if _is_valid(each)]):
            log.warning("%s is named as a CA file, but it is missing or has no certificate in PEM form.", path)
        found += usable
    return b"\n".join(dict.fromkeys(found))


@lru_cache(maxsize=16)
def verifying(own: bytes) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse CAs that Node and curl accept
    for certificates in filter(None, (system(), own)):
        with suppress(ssl.SSLError):
            context.load_verify_locations(cadata=certificates.decode())
    context.set_alpn_protocols(["http/1.1"])
    return context


def _in(file: Path) -> Iterator[bytes]:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_FILE:
            yield from _CERTIFICATE.findall(file.read_bytes())


def _is_valid(certificate: bytes) -> bool:
    with suppress(ssl.SSLError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificate.decode())
        return True
    return False
