"""certify, verify and landscapes, on one machine and on a cluster."""

import _thread
import os
import pickle
import signal
import threading
import zlib

import nbclient
import nbformat
import numpy as np
import pytest
import roacert
from distributed import Client, LocalCluster, WorkerPlugin
from roacert import System

CUBIC = System.build("<cubic>", {"x": (-2, 2)}, {"x": "-k*x + x^3"}, parameters={"k": 1})


def test_a_result_has_its_figures_and_shows_itself():
    stages = []
    result = roacert.certify(CUBIC, contain=[{"x": (-0.5, 1.5)}], progress=stages.append)
    assert result.volume == pytest.approx(2, rel=0.02) and result.equilibrium == {"x": 0} and not result.cut_short
    assert result.left_out.boxes == 1 and result.left_out.recovers is False and result.left_out.example["x"] > 1
    assert {"simulating", "proved"} <= {stage["stage"] for stage in stages}
    assert "proved a basin for &lt;cubic&gt;" in result._repr_html_() and "<img" in result._repr_html_()
    assert roacert.verify(result.certificate) and not roacert.verify(result.certificate, time=0)
    assert roacert.certify(CUBIC, contain_states=np.array([[0.9]]), progress=False).left_out is None


def test_a_refusal_has_its_reason():
    with pytest.raises(roacert.NotCertifiable) as caught:
        roacert.certify(System.example("unstable-focus"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.kind == "unstable" and error.details["linearisation"]["eigenvalues"][0]["re"] > 0
    with pytest.raises(roacert.BadRequest, match="only the default method"):
        roacert.certify(CUBIC, trap=True, method="quadratic")
    with pytest.raises(ValueError, match="did you mean `quadratic`"):
        roacert.certify(CUBIC, method="quadratc")


def test_ctrl_c_keeps_the_best_set_and_other_threads_run():
    # A shell starts a background job with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    proved = threading.Event()
    thread = threading.Thread(target=lambda: proved.wait(60) and _thread.interrupt_main())
    thread.start()
    result = roacert.certify(System.example("planar-quadrotor"), progress=lambda s: s["stage"] == "proved" and proved.set())
    thread.join()
    assert result.cut_short and roacert.verify(result.certificate)


def test_a_landscape_finds_both_wells():
    found = roacert.landscape(System.build("wells", {"x": (-2, 2)}, lambda x: x - x**3))
    assert sorted(round(region.bottom[0]) for region in found.regions) == [-1, 1]
    assert abs(found.axes[0][found.phi.argmin()]) == pytest.approx(1, abs=0.1) and "<img" in found._repr_html_()


def test_receipts_must_be_whole(stored):
    certificate = stored("pendulum")
    receipts = [roacert.verify_piece(certificate, piece, 3) for piece in (1, 2, 3)]
    assert roacert.combine(certificate, receipts)
    with pytest.raises(roacert.Incomplete) as caught:
        roacert.combine(certificate, receipts[::2])
    assert (caught.value.kind, caught.value.details) == ("missing", {"pieces": [2]})


class Fatal(WorkerPlugin):
    """Kills the first worker that starts its third task, once."""

    def __init__(self, marker):
        self.marker, self.started = marker, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing"
        if self.started == 3 and not self.marker.exists():
            self.marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_cluster_proves_and_sweeps_although_a_worker_is_killed(stored, tmp_path):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        client.register_plugin(Fatal(tmp_path / "killed"))
        report = roacert.verify_on(client, stored("cart-pole"), pieces=16)
        assert report and len(report.receipts) == 16 and int((tmp_path / "killed").read_text()) != os.getpid()

        false = roacert.Certificate(raised(bytes(stored("van-der-pol")), stored("van-der-pol").c_max))
        assert roacert.verify_on(client, false, pieces=8).result == "refuted"

        results = roacert.sweep(client, [CUBIC.with_parameters(k=k) for k in (1, 2.25, -1)])
        assert [round(result.volume) for result in results[:2]] == [2, 3] and results[2].kind == "unstable"


def raised(data, level):
    """The certificate with a level that is a fifth higher."""
    body = data[:-4].replace(np.float32(level).tobytes(), np.float32(1.2 * level).tobytes())
    return body + zlib.crc32(body).to_bytes(4, "little")


def test_the_notebook_runs_and_its_header_is_genuine(repository, tmp_path):
    notebook = nbformat.read(repository / "examples" / "notebook" / "reaction-wheel.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("proved a basin" in data.get("text/html", "") for data in shown)
    certificate = roacert.Certificate.read(tmp_path / "wheel.cert")
    assert (tmp_path / "wheel.h").read_bytes() == certificate.export("c")
    assert certificate.differences(System.read(tmp_path / "wheel.toml")) == []
