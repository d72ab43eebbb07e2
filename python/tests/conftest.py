from pathlib import Path

import pytest
import roacert


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def stored(repository):
    return lambda name: roacert.Certificate.read(repository / "certs" / f"{name}.cert")
