"""Proofs and sweeps on a Dask cluster, which does the scheduling and the retries.

Each task takes one thread, as Dask expects.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from .certificate import Certificate
from .errors import NotCertifiable, Stopped
from .proofs import Certified, Report, certify, combine, verify_piece
from .system import System

if TYPE_CHECKING:
    from distributed import Client


def verify_on(client: Client, certificate: Certificate, pieces: int = 64) -> Report:
    """`verify` in pieces. It trusts the cluster's workers, and ends at the first piece that fails."""
    from distributed import as_completed

    if pieces < 1:
        raise ValueError("a proof has at least one piece")
    prove = partial(verify_piece, certificate, pieces=pieces, threads=1)
    futures, receipts = client.map(prove, range(1, pieces + 1), pure=False), []
    try:
        for _, result in as_completed(futures, with_results=True):
            if isinstance(result, Report):
                return result
            receipts.append(result)
    finally:
        client.cancel(futures)
    return combine(certificate, receipts)


def sweep(client: Client, systems: Iterable[System], **options: Any) -> list[Certified | NotCertifiable | Stopped]:
    """`certify` with these options for each system. Where nothing is proved, the list has the reason."""
    attempt = partial(_attempt, **{"threads": 1, **options})
    return list(client.gather(client.map(attempt, list(systems), pure=False)))


def _attempt(system: System, **options: Any) -> Certified | NotCertifiable | Stopped:
    try:
        return certify(system, progress=False, **options)
    except (NotCertifiable, Stopped) as error:
        return error
