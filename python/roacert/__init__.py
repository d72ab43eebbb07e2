"""Proves regions of attraction, and writes certificates that a microcontroller can check. See docs/python.md."""

from .certificate import Certificate
from .cluster import sweep, verify_on
from .errors import (
    BadRequest,
    CertificateError,
    Error,
    Incomplete,
    LandscapeError,
    NotCertifiable,
    Stopped,
    SystemFileError,
    TraceError,
)
from .landscapes import Landscape, Region, landscape
from .proofs import (
    Certified,
    LeftOut,
    Recovery,
    Report,
    certify,
    combine,
    verify,
    verify_piece,
)
from .system import Range, System
from .traced import Policy

__all__ = [
    "BadRequest",
    "Certificate",
    "CertificateError",
    "Certified",
    "Error",
    "Incomplete",
    "Landscape",
    "LandscapeError",
    "LeftOut",
    "NotCertifiable",
    "Policy",
    "Range",
    "Recovery",
    "Region",
    "Report",
    "Stopped",
    "System",
    "SystemFileError",
    "TraceError",
    "certify",
    "combine",
    "landscape",
    "sweep",
    "verify",
    "verify_on",
    "verify_piece",
]
