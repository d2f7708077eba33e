#!/usr/bin/env python3
"""The engine against SimGrid, on the same links, routes and flows (docs/performance.md).

usage: flows.py DRIVER

DRIVER is a program that runs a list of links and flows on SimGrid. Times are of solving alone;
memory is that of each whole process.
"""

import itertools
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from measure import RAILSPINE, Targets, run

Flows = list[tuple[int, int, int, float]]  # source, destination, bytes, start in seconds
SMALLEST_BYTES, LARGEST_BYTES = 10**6, 10**8
NIC_BYTES_PER_S = 50e9


def with_sizes(starts: list[tuple[int, int, float]]) -> Flows:
    rng = random.Random(1)
    return [(a, b, rng.randint(SMALLEST_BYTES, LARGEST_BYTES), at_s) for a, b, at_s in starts]


def permutation(nics: int) -> Flows:
    order = random.Random(2).sample(range(nics), nics)
    return with_sizes([(a, b, 0) for a, b in itertools.pairwise(order + order[:1])])


def arrivals(nics: int) -> Flows:
    """Ten flows a NIC, as a Poisson process that loads the NICs by half."""
    rng = random.Random(3)
    per_s = nics * NIC_BYTES_PER_S / (SMALLEST_BYTES + LARGEST_BYTES)
    times_s = itertools.accumulate(rng.expovariate(per_s) for _ in range(10 * nics))
    senders = ((rng.randrange(nics), at_s) for at_s in times_s)
    return with_sizes([(a, (a + rng.randrange(1, nics)) % nics, at_s) for a, at_s in senders])


def even_all_to_all(nics: int) -> Flows:
    return [(a, b, SMALLEST_BYTES, 0) for a, b in itertools.permutations(range(nics), 2)]


def uneven_all_to_all(nics: int) -> Flows:
    return with_sizes([(a, b, 0) for a, b in itertools.permutations(range(nics), 2)])


def command(folder: Path, flows: Flows, nics: int, ports: int) -> list[str]:
    cluster, listing = folder / "flows.cluster.json", folder / "flows.csv"
    cluster.write_text(json.dumps({
        "nodes": {"gpu": "h100", "gpus": 1, "nics": 1, "nic_speed": "400Gb/s", "count": nics},
        "fabric": {"kind": "fat-tree", "switch_ports": ports, "routing": "ecmp"}}))
    listing.write_text("\n".join(["src,dst,bytes,start_s",
                                  *(",".join(map(repr, flow)) for flow in flows)]))
    return [RAILSPINE, "flows", str(cluster), str(listing), "--ideal", "--json", "-q"]


def race(targets: Targets, folder: Path, peer: list[str], ours: list[str]) -> float:
    routed = json.loads(run([*ours, "--paths"]).output)
    with (folder / "peer.txt").open("w") as listing:
        for index, resource in enumerate(routed["resources"]):
            print("link", index, resource["bytes_per_s"], file=listing)
        for flow in routed["flows"]:
            print("flow", flow["start_s"], flow["bytes"],
                  *(hop["resource"] for hop in flow["path"]), file=listing)
    theirs = run([*peer, listing.name])
    theirs_s = float(theirs.messages.split()[-1])
    runs = [run([*ours, "--stats"]) for _ in range(5)]
    ours_s = statistics.median(float(json.loads(each.output)["stats"]["solve_s"]) for each in runs)
    print(f"  SimGrid {theirs_s:.3f} s, {theirs.peak_bytes / 2**20:.0f} MiB; "
          f"ours {ours_s:.4f} s, {runs[0].peak_bytes / 2**20:.0f} MiB")
    finishes_s = (float(line.split()[1]) for line in theirs.output.splitlines())
    targets.at_most("difference", max(abs(flow["finish_s"] / finish_s - 1) for flow, finish_s
                                      in zip(routed["flows"], finishes_s, strict=True)), 1e-3)
    targets.at_least("times as fast", theirs_s / ours_s, 40)
    targets.at_most("our memory over SimGrid's", runs[0].peak_bytes / theirs.peak_bytes, 1)
    return theirs_s / ours_s


def main(driver: str) -> int:
    targets, ratios = Targets(), []
    # SimGrid's lazy update is the faster only where few flows meet.
    for traffic, nics, ports, update in (
            (permutation, 32768, 256, "Lazy"), (arrivals, 256, 32, "Full"),
            (arrivals, 1024, 64, "Full"), (even_all_to_all, 256, 32, "Full"),
            (uneven_all_to_all, 64, 16, "Full")):
        print(f"{traffic.__name__}, {nics:,} NICs", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            ratios.append(race(targets, Path(folder), [driver, f"--cfg=network/optim:{update}"],
                               command(Path(folder), traffic(nics), nics, ports)))
    targets.at_least("geometric mean", statistics.geometric_mean(ratios), 250)
    return targets.missed > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
