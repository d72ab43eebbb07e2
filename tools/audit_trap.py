#!/usr/bin/env python3
"""Judge a continuous-time trap certificate by simulation, sharing no code with roacert.

    audit_trap.py SYSTEM.toml FILE.cert

coverage  the certified share of the states whose trajectories keep the ranges and constraints
escapes   trajectories from the rim of the set that leave it, or end outside its inner set
tube      no sampled state this near to the attractor is outside the set, in the file's units
reach     the furthest sampled state of the inner set from the attractor, likewise

Prints one JSON object; exits 1 on an escape or an empty set. Needs Python 3.11 and NumPy.
"""

import argparse
import csv
import io
import itertools
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
from audit import Plant, States, number, rim, single


class Oscillator(Plant):
    """A plant that needs no stable equilibrium."""

    def settle(self) -> None:
        probes = self.low + self.width * np.random.default_rng(0).random((len(self.low), 2000))
        jacobians = np.nan_to_num(self.jacobians(lambda x: self.evaluate(self.rates, x), probes))
        self.dt = 0.4 / np.quantile(np.abs(np.linalg.eigvals(jacobians)).max(axis=1), 0.99)

    def after(self, x: States, seconds: float, refine: int = 1) -> States:
        """A state that left is NaN."""
        steps = int(np.ceil(refine * seconds / self.dt))
        alive, result = np.arange(x.shape[1]), np.full(x.shape, np.nan)
        for _ in range(steps):
            x = self.step(x, seconds / steps)
            kept = np.isfinite(x[0])
            x, alive = x[:, kept], alive[kept]
        result[:, alive] = x
        return result


def verdicts(binary: str, certificate: Path, names: list[str], x: States) -> np.ndarray:
    """Two rows: whether each state is inside, and whether it has reached the inner set."""
    log = io.StringIO()
    np.savetxt(log, x.T, fmt="%.9g", delimiter=",", header=",".join(names), comments="")
    command = [binary, "check", str(certificate), "--states", "-"]
    run = subprocess.run(command, input=log.getvalue(), capture_output=True, text=True)
    rows = [(row["verdict"] == "inside", row["reached"] == "true") for row in csv.DictReader(io.StringIO(run.stdout))]
    if len(rows) != x.shape[1]:
        sys.exit(f"check answered {len(rows)} of {x.shape[1]} states: {run.stderr.strip()}")
    return np.array(rows).T


def distances(x: States, attractor: States) -> np.ndarray:
    return np.array([np.linalg.norm(attractor - state[:, None], axis=0).min() for state in x.T])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("system", type=Path)
    parser.add_argument("certificate", type=Path)
    parser.add_argument("--bin", default="roacert")
    parser.add_argument("--samples", type=int, default=4000)
    parser.add_argument("--seconds", type=float, default=30.0, help="how long trajectories take to settle")
    args = parser.parse_args()
    np.seterr(all="ignore")
    random = np.random.default_rng(0)

    spec = tomllib.loads(args.system.read_text())
    ranged = {k: [number(e) for e in v["range"]] for k, v in spec.get("parameters", {}).items() if isinstance(v, dict)}
    corners = [Oscillator(spec, dict(zip(ranged, ends))) for ends in itertools.product(*ranged.values())]
    plant = corners[0]

    def judge(x: States) -> np.ndarray:
        return verdicts(args.bin, args.certificate, plant.names, x)

    x = single(plant.low + plant.width * random.random((len(plant.names), args.samples)))
    stays = np.all([np.isfinite(p.after(x, args.seconds)[0]) for p in corners], axis=0)
    certified = judge(x)[0]
    if not certified.any():
        sys.exit("no sampled state is inside")

    inner = x[:, certified][:, :500]
    direction = random.normal(size=inner.shape)
    starts = rim(lambda x: judge(x)[0], inner, inner + 1.01 * plant.width * direction / np.abs(direction).max(axis=0))
    ends = np.hstack([p.after(starts, args.seconds, refine=2) for p in corners])
    escapes = int((~judge(ends)[1]).sum())

    moments = itertools.accumulate(range(100), lambda x, _: plant.after(x, args.seconds / 400), initial=ends[:, ::5])
    attractor = np.hstack(list(moments))
    attractor = attractor[:, np.isfinite(attractor[0])]
    steps = plant.width * random.normal(size=(len(x), 20_000)) * 0.2 * 0.01 ** random.random(20_000)
    near = single(attractor[:, random.integers(attractor.shape[1], size=20_000)] + steps)
    near = near[:, np.all((plant.low <= near) & (near <= plant.high), axis=0)]
    inside, reached = judge(near)
    report = {
        "coverage": certified.sum() / (stays | certified).sum(),
        "escapes": escapes,
        "tube": distances(near[:, ~inside], attractor).min() if not inside.all() else None,
        "reach": distances(near[:, reached], attractor).max(initial=0.0),
    }
    print(json.dumps(report))
    return int(escapes > 0)


if __name__ == "__main__":
    sys.exit(main())
