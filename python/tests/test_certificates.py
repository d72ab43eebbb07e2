"""Verdicts, exports and pictures, beside the command line's."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import roacert
from matplotlib.figure import Figure


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "roacert", *map(str, arguments)], capture_output=True, check=False)


@pytest.mark.parametrize("name", ["van-der-pol", "hopf"])
def test_answers_are_those_of_the_command(name, stored, repository, tmp_path):
    certificate = stored(name)
    states = np.random.default_rng(0).uniform(-2.5, 2.5, (20_000, 2)).astype(np.float32)
    states[:2] = [[np.nan, 0], certificate.centre]
    np.savetxt(tmp_path / "log.csv", states, delimiter=",", header=",".join(certificate.states), comments="")
    run = command("check", repository / "certs" / f"{name}.cert", "--states", tmp_path / "log.csv")
    verdicts, *columns = zip(*(line.split(",") for line in run.stdout.decode().splitlines()[1:]))
    assert run.returncode == 1 and 0.1 < certificate.check(states).mean() < 0.9
    assert np.array_equal(certificate.check(states), np.array(verdicts) == "inside")
    for method, column in zip([certificate.value, certificate.v_dot, certificate.margin], columns):
        np.testing.assert_array_equal(method(states), np.array(column, dtype=np.float32))
    assert list(certificate.reached(states)) == [text == "true" for text in (columns[3:] or [verdicts])[0]]


def test_any_layout_gives_the_same_and_is_not_copied(stored):
    certificate, states = stored("van-der-pol"), np.random.default_rng(0).uniform(-3, 3, (400_000, 2))
    expected = certificate.check(states)
    for same in [states, states.astype(np.float32), np.asfortranarray(states), np.tile(states, 2)[:, 2:]]:
        tracemalloc.start()
        inside = certificate.check(same)
        assert tracemalloc.get_traced_memory()[1] < same.nbytes / 4
        tracemalloc.stop()
        assert np.array_equal(inside, expected)
    assert np.array_equal(certificate.check(states.astype(">f8").reshape(4, -1, 2)).ravel(), expected)
    assert certificate.check([0, 0]) and not certificate.check([3, 3]) and certificate.check(np.empty((0, 2))).size == 0
    assert not certificate.check(np.ma.array([0.0, 0.0], mask=[True, False]))
    for wrong in [[0, 0, 0], states.T, [0j, 1j], ["0", "0"]]:
        with pytest.raises(ValueError, match="x1, x2"):
            certificate.check(wrong)


def test_exports_are_those_of_the_command(stored, repository, tmp_path):
    certificate, path = stored("pendulum"), repository / "certs" / "pendulum.cert"
    for form in ["bin", "c", "rust", "json", "smt2"]:
        assert certificate.export(form) == command("export", path, "--format", form).stdout
    certificate.export("hex", tmp_path / "a.hex", address=0x8000, dynamics=False)
    assert command("verify", path, "--export", tmp_path / "a.hex").returncode == 0
    with pytest.raises(ValueError, match="address"):
        certificate.export("hex")
    with pytest.raises(roacert.CertificateError, match="leaves out the evidence"):
        roacert.Certificate(certificate.export("bin"))
    assert command("frobnicate").returncode == 2


def test_a_drawing_fills_the_proved_set(stored, tmp_path):
    certificate, axes = stored("cart-pole"), Figure().subplots()
    first, second, third, _ = certificate.states
    certificate.draw(axes, (third, first), at={second: 0.1})
    points = np.random.default_rng(0).uniform(*certificate.ranges[[2, 0]].T, (2000, 2))
    inside = certificate.check(np.c_[points[:, 1], np.full(2000, 0.1), points[:, 0], np.zeros(2000)])
    assert inside.any() and (axes.collections[0].get_paths()[0].contains_points(points) == inside).mean() > 0.99
    assert axes.get_xlabel().startswith(third)
    certificate.plot(tmp_path / "a.png", (first, second))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
