"""Fit plus transform for every step that has a counterpart, beside the fastest of its peers.

python benchmarks/steps/speed.py                      every step, at every size
python benchmarks/steps/speed.py Scale OneHot --size long
python benchmarks/steps/speed.py Scale --peers FILE   while tuning: keep the peers' times in FILE, and reuse them
"""

import argparse
import json
import warnings
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from harness import DATA_FRAMES, Case, frame_of, timed

MODULES = ("column_cases", "kernel_cases", "selection_cases")
SIZES = ("long", "small", "wide")


class Result(NamedTuple):
    peer: str
    peer_seconds: float
    polars_seconds: float
    pandas_seconds: float


def shape_of(case: Case, size: str, share: float = 1.0) -> tuple[int, int | None]:
    return {"long": (int(case.rows * share), None), "small": (1_000, None), "wide": (1_000, int(2_000 * share))}[size]


def fastest_peer(case: Case, size: str) -> tuple[str, float]:
    """Each peer tries each kind of frame on a twentieth of the table. Those near the best then run on all of it."""
    entries = [(peer, kind) for peer in case.peers for kind in peer.frames if size == "long" or kind in DATA_FRAMES]
    trials = [timed(p.make, *frame_of(case.table, *shape_of(case, size, 0.05), kind), 0.02)[0] for p, kind in entries]
    contenders = sorted((seconds, index) for index, seconds in enumerate(trials) if seconds <= 1.5 * min(trials))
    ours = timed(case.ours, *frame_of(case.table, *shape_of(case, size), "polars"), 0)[1]
    times = {}
    for peer, kind in (entries[index] for _, index in contenders[: 1 if min(trials) > 0.05 else 3]):
        times[peer.name], theirs = min(
            timed(peer.make, *frame_of(case.table, *shape_of(case, size), kind), 0.3),
            (times.get(peer.name, float("inf")), None),
            key=lambda entry: entry[0],
        )
        if theirs is not None and not peer.same(ours, theirs):
            raise SystemExit(f"{case.name} ({size}) and {peer.name} gave different answers.")
    return min(times.items(), key=lambda entry: entry[1])


def measure(case: Case, size: str, peers: dict[str, tuple[str, float]]) -> Result:
    if (key := f"{case.name} {size}") not in peers:
        peers[key] = fastest_peer(case, size)
    # The first call of a step may compile, or import.
    timed(case.ours, *frame_of(case.table, *shape_of(case, "small"), "polars"), 0)
    shape = shape_of(case, size)
    ours = [timed(case.ours, *frame_of(case.table, *shape, kind), 0.3)[0] for kind in ("polars", "pandas")]
    return Result(*peers[key], *ours)


def report(cases: list[Case], size: str, peers: dict[str, tuple[str, float]]) -> None:
    """Long tables are compared by ratio, and the others by difference."""
    against = "Times as fast" if size == "long" else "Slower by, ms"
    print(f"\n{size}\n\n| Step | Fastest peer | Peer, ms | Polars, ms | pandas, ms | {against} (Polars, pandas) |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    ratios = defaultdict(list)
    for case in cases:
        peer, *seconds = measure(case, size, peers)
        theirs, *ours = (1000 * time for time in seconds)
        compared = [f"{theirs / own:.1f}" if size == "long" else f"{round(own - theirs):+,}" for own in ours]
        name = case.name + (f", {case.rows:,} rows" if size == "long" and case.rows != 1_000_000 else "")
        times = " | ".join(f"{time:,.1f}" for time in (theirs, *ours))
        print(f"| {name} | {peer} | {times} | {', '.join(compared)} |", flush=True)
        if case.in_mean:
            ratios[case.name.split()[0]].append([theirs / own for own in ours])
    if size == "long" and ratios:
        # Each step counts once, however many of its options were timed.
        means = {step: [geometric_mean(side) for side in zip(*own, strict=True)] for step, own in ratios.items()}
        best = max(means, key=means.__getitem__)
        for label, steps in ((f"{len(means)} steps", means), (f"all but {best}", means.keys() - {best})):
            if steps:
                polars, pandas = (geometric_mean(means[step][side] for step in steps) for side in (0, 1))
                print(f"\nGeometric mean of {label}: {polars:.1f} from Polars, {pandas:.1f} from pandas.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("steps", nargs="*", help="steps, or whole names of cases; all if none is given")
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument("--peers", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = [case for module in MODULES for case in import_module(module).CASES]
    cases = [case for case in cases if not options.steps or {case.name, case.name.split()[0]} & set(options.steps)]
    peers = json.loads(options.peers.read_text()) if options.peers and options.peers.exists() else {}
    try:
        for size in options.size or SIZES:
            report([case for case in cases if case.wide or size != "wide"], size, peers)
    finally:
        if options.peers:
            options.peers.write_text(json.dumps(peers))


if __name__ == "__main__":
    main()
