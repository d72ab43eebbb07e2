#!/usr/bin/env python3
"""Judge a trap certificate by simulation, sharing no code with roacert.

    audit_trap.py SYSTEM.toml FILE.cert

coverage   the certified share of the states whose trajectories keep the ranges and constraints,
           rounded to the first digit of its standard error
undecided  states too slow to follow until they settle, which count as keeping them
escapes    trajectories from the rim of the set that leave the ranges, or settle outside its inner set
tube       no sampled state this near to the attractor is outside the set, in the file's units
reach      the furthest sampled state of the inner set from the attractor, likewise

Prints one JSON object; exits 1 on an escape or an empty set. Needs Python 3.11 and NumPy.
"""

import argparse
import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from audit import rim, single
from audit_simulator import End, Paths, Plant, States, read_system, share

MOMENTS = 300  # the steps along the attractor from each of a few of its states


def onward(plant: Plant, x: States) -> States:
    """The states that trajectories from `x` pass in their next steps or ticks."""
    paths, passed = Paths(plant, plant.velocity, x, x[:0]), []
    paths.step[:] = plant.typical_time()
    for _ in range(MOMENTS):
        if plant.period:
            paths.x, _allowed = plant.tick(paths.x, 1e-4)
        else:
            paths.attempt(1e-6, np.ones(x.shape[1]))
        passed.append(paths.x)
    return np.hstack(passed)


def two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def verdicts(binary: str, certificate: Path, names: list[str], x: States) -> np.ndarray:
    """Two rows: whether each state is inside, and whether it has reached the inner set."""
    log = io.StringIO()
    np.savetxt(log, x.T, fmt="%.9g", delimiter=",", header=",".join(names), comments="")
    command = [binary, "check", str(certificate), "--states", "-"]
    run = subprocess.run(command, input=log.getvalue(), capture_output=True, text=True, check=False)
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
    args = parser.parse_args()
    np.seterr(all="ignore")
    random = np.random.default_rng(0)

    spec = read_system(args.system)
    corners = Plant.corners(spec)
    plant = corners[0]

    def judge(x: States) -> np.ndarray:
        return verdicts(args.bin, args.certificate, plant.names, x)

    x = single(plant.low + plant.width * random.random((len(plant.names), args.samples)))
    fates = np.array([p.follow(x, p.typical_time())[0] for p in corners])
    stays = np.all(fates != End.ESCAPED, axis=0)
    undecided = (stays & np.any(fates == End.UNDECIDED, axis=0)).sum()
    certified = judge(x)[0]
    if not certified.any():
        sys.exit("no sampled state is inside")

    inner = x[:, certified][:, :500]
    direction = random.normal(size=inner.shape)
    starts = rim(lambda x: judge(x)[0], inner, inner + 1.01 * plant.width * direction / np.abs(direction).max(axis=0))
    runs = [p.follow(starts, p.typical_time(), tolerance=1e-7) for p in corners]
    fates, ends = (np.hstack(parts) for parts in zip(*runs))
    escapes = int(((fates == End.ESCAPED) | (fates == End.SETTLED) & ~judge(ends)[1]).sum())
    undecided += (fates == End.UNDECIDED).sum()
    if np.all(fates == End.ESCAPED):
        sys.exit("every trajectory from the rim escapes")

    kept = [(p, last[:, fate != End.ESCAPED][:, :: 10 * len(corners)]) for p, (fate, last) in zip(corners, runs)]
    attractor = np.hstack([onward(p, last) for p, last in kept if last.size])
    steps = plant.width * random.normal(size=(len(x), 20_000)) * 0.2 * 0.01 ** random.random(20_000)
    near = single(attractor[:, random.integers(attractor.shape[1], size=20_000)] + steps)
    near = near[:, np.all((plant.low <= near) & (near <= plant.high), axis=0)]
    inside, reached = judge(near)
    report = share("coverage", certified.sum(), (stays | certified).sum()) | {
        "undecided": int(undecided),
        "escapes": escapes,
        "tube": two_digits(distances(near[:, ~inside], attractor).min()) if not inside.all() else None,
        "reach": two_digits(distances(near[:, reached], attractor).max(initial=0.0)),
    }
    print(json.dumps(report))
    return int(escapes > 0)


if __name__ == "__main__":
    sys.exit(main())
