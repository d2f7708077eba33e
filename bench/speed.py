#!/usr/bin/env python3
"""The speed of a step, as ratios within one run (docs/performance.md). It wants two idle cores."""

import json
import sys
import tempfile
from pathlib import Path

import flows
import workloads
from measure import RAILSPINE, Cost, Targets, median, run

ROUNDS = 5


class Bench(Targets):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.files: dict[str, list[str]] = {}

    def command(self, case: str) -> list[str]:
        """A case is a workload's name, and then flags. ECMP gets one hash, as one simulation."""
        name, *flags = case.split()
        if name not in self.files:
            self.files[name] = workloads.write(self.folder, name)
        return [RAILSPINE, "simulate", *self.files[name], "--json", "-q", "--seed", "0",
                "--engine", "flows", *flags]

    def time(self, *cases: str, rounds: int = ROUNDS) -> list[Cost]:
        """The cases take turns, so that other load falls on all alike."""
        commands = [[*self.command(case), "--no-advice"] for case in cases]
        samples = [[run(command) for command in commands] for _ in range(rounds)]
        costs = [median(list(column)) for column in zip(*samples)]
        for case, cost in zip(cases, costs):
            print(f"{case:40} {cost}", flush=True)
        return costs


def gap(one: Cost, other: Cost) -> float:
    """The largest relative difference between their jobs' steps."""
    pairs = zip(json.loads(one.output)["jobs"], json.loads(other.output)["jobs"], strict=True)
    return max(abs(float(a["step_s"] / b["step_s"]) - 1) for a, b in pairs)


def against_exact(bench: Bench) -> None:
    quick, = bench.time("small", rounds=25)
    exact, = bench.time("small --exact", rounds=1)
    bench.at_least("times as fast as --exact", exact.cpu_s / quick.cpu_s, 1000)
    bench.at_most("difference", gap(quick, exact), 0.03)


def growth(bench: Bench) -> None:
    small, large = bench.time("dense-13k", "dense-131k")
    bench.at_most("growth in time", large.cpu_s / small.cpu_s, 10)
    bench.at_most("growth in memory", large.peak_bytes / small.peak_bytes, 10)
    small, large = bench.time("damaged-13k", "damaged-131k")
    bench.at_most("growth in time", large.cpu_s / small.cpu_s, 15)
    bench.at_most("growth in memory", large.peak_bytes / small.peak_bytes, 20)
    largest, = bench.time("dense-1m", rounds=1)
    bench.at_most("GiB", largest.peak_bytes / 2**30, 0.5)


def irregular(bench: Bench) -> None:
    ordered, scattered = bench.time("damaged-16k", "scattered-16k")
    bench.at_most("scattered over ordered", scattered.cpu_s / ordered.cpu_s, 3)
    dense, experts, wide = bench.time("dense-16k", "experts-16k", "wide-experts-16k")
    bench.at_most("experts over dense", max(experts.cpu_s, wide.cpu_s) / dense.cpu_s, 10)
    bench.time("scattered-131k", "experts-damaged-16k", "crowd", "crowd-scattered",
               "damaged-adaptive-16k", rounds=1)
    for name in ("damaged-adaptive-131k", "uplinks-32k"):
        exact, evened = bench.time(f"{name} --no-fold", name, rounds=1)
        print(f"  difference: {gap(evened, exact):.2g}")


def folding(bench: Bench) -> None:
    for name, limit in (("dense-16k", 1e-9), ("experts-tapered", 1e-9), ("crowd", 1e-9),
                        ("damaged-16k", 1e-3), ("damaged-adaptive-16k", 1e-3)):
        bench.at_most("difference", gap(*bench.time(name, f"{name} --no-fold", rounds=1)), limit)


def vectors(bench: Bench) -> None:
    command = flows.command(bench.folder, flows.uneven_all_to_all(128), 128, 32)
    samples = [[run(command, scalar) for scalar in (False, True)] for _ in range(ROUNDS)]
    vector, scalar = (median(list(column)) for column in zip(*samples))
    print(f"{'uneven all-to-all, 128 NICs':40} {vector}; scalar {scalar.cpu_s:.3f} s")
    bench.note("vector and scalar give the same bits", vector.output == scalar.output)


def threads(bench: Bench) -> None:
    cluster, job = workloads.write(bench.folder, "dense-16k")
    for name, command in (
            ("advice", bench.command("dense-16k")),
            ("seeds", bench.command("damaged-16k --no-advice --seeds 9")),
            ("tune", [RAILSPINE, "tune", cluster, job, "--json", "-q"]),
            ("design", [RAILSPINE, "design", "--gpus", "1024", "--job", "llama3-70b", "--json"]),
            ("sweep", [RAILSPINE, "sweep", cluster, job, "--json", "-q",
                       "--vary", "cluster.fabric.oversubscription=1,3,7",
                       "--vary", "cluster.nodes.nic_speed=200Gb/s,400Gb/s",
                       "--vary", "job.parallel.tp_overlap=false,true"])):
        samples = [[run([*command, "--threads", count]) for count in "12"] for _ in range(3)]
        one, two = (median(list(column)) for column in zip(*samples))
        print(f"{name:40} {one.wall_s:8.3f} s on one thread, {two.wall_s:.3f} s on two")
        bench.note("the same bits", len({cost.output for pair in samples for cost in pair}) == 1)
        if name == "sweep":
            bench.at_least("speed-up", one.wall_s / two.wall_s, 1.7)


def main(wanted: list[str]) -> int:
    parts = (against_exact, growth, irregular, folding, vectors, threads)
    names = [part.__name__ for part in parts]
    if not set(wanted) <= set(names):
        sys.exit(f"usage: speed.py [{' | '.join(names)}]...")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for part in parts:
            if not wanted or part.__name__ in wanted:
                print(f"== {part.__name__}")
                part(bench)
    return bench.missed > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
