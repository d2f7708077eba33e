#!/usr/bin/env python3
"""Prints the tables of docs/accuracy.md. Exits 1 if calibration misses its target on Alps.

usage: bench/accuracy.py FOLDER    FOLDER holds the published measurements
"""

from __future__ import annotations

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterable

MIB = 2**20
BANDS = [("under 1 MiB", 0, MIB), ("1 to 64 MiB", MIB, 64 * MIB), ("from 64 MiB", 64 * MIB, 2**60)]
CALIBRATED_TARGET = 0.10

Row = dict[str, str]
Times = dict[int, float]  # seconds, by bytes


def ask(*args: object, given: object = None) -> Any:
    done = subprocess.run(["build/railspine", *map(str, args), "--json", "-q"], text=True,
                          input=json.dumps(given), capture_output=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def table(path: Path) -> list[Row]:
    with path.open(newline="") as source:
        return list(csv.DictReader(source))


def runs_of(folder: Path, name: str) -> list[tuple[Row, Times]]:
    times: dict[str, Times] = {}
    for point in table(folder / f"{name}-points.csv"):
        times.setdefault(point["run"], {})[int(point["bytes"])] = float(point["time_us"]) / 1e6
    return [(run, times[run["run"]]) for run in table(folder / f"{name}-runs.csv")]


def cluster_of(run: Row) -> dict[str, Any]:
    nodes = {"gpu": run["gpu"], "count": run["nodes"], "gpus": run["gpus_per_node"],
             "domain": run["domain_gpus"]}
    if run["network"] == "none":
        return {"nodes": nodes}
    return {"nodes": nodes | {"nics": run["nics_per_node"], "nic_speed": run["nic_gbps"] + "Gb/s"},
            "fabric": {"network": run["network"]}}


def predict(run: Row, sizes: Iterable[int], cluster: object = "-") -> Times:
    forced = ["--algorithm", run["algorithm"]] if run["algorithm"] else []
    rows = ask("collective", cluster, "--op", run["op"], "-N", run["nodes"], *forced,
               "--sizes", ",".join(map(str, sizes)), given=cluster_of(run))["rows"]
    return {row["bytes"]: row["time_s"] for row in rows}


def whiteboard(run: Row, sizes: Iterable[int]) -> Times:
    """The formula is a line, so two sizes give it all."""
    low, high = (ask("estimate", "-", "--op", run["op"], "--bytes", size,
                     given=cluster_of(run))["estimate_s"] for size in (0, 2**30))
    return {size: low + (high - low) * size / 2**30 for size in sizes}


def errors(predicted: Times, measured: Times, low: int, high: int = 2**60) -> list[float]:
    return [max(predicted[size] / time_s, time_s / predicted[size]) - 1
            for size, time_s in measured.items() if low <= size < high]


def print_bands(name: str, runs: list[tuple[Times, Times]]) -> None:
    cells = []
    for _, low, high in BANDS:
        by_run = sorted(statistics.median(found) for pair in runs
                        if (found := errors(*pair, low, high)))
        cells.append(f"{statistics.median(by_run):.1%} / {by_run[int(0.9 * len(by_run))]:.0%}"
                     f" ({len(by_run)})")
    print(f"| {name} | {' | '.join(cells)} |")


def print_uncalibrated(folder: Path) -> None:
    runs = runs_of(folder, "collective")
    ours = [(predict(run, times), times) for run, times in runs]
    print_bands("Railspine", ours)
    print_bands("whiteboard formula", [(whiteboard(run, times), times) for run, times in runs])
    for network in ("none", "infiniband", "roce", "efa"):
        print_bands(network, [ours[i] for i, (run, _) in enumerate(runs)
                              if run["network"] == network])


def as_log(run: Row, times: Times) -> str:
    """The least that nccl-tests could have printed."""
    gpus = int(run["gpus_per_node"])
    ranks = int(run["nodes"]) * gpus
    lines = [f"# Collective test starting: {run['op']}_perf"]
    lines += [f"#  Rank {rank} Pid {rank} on node{rank // gpus} device {rank % gpus} [0x00] GPU"
              for rank in range(ranks)]
    for size, time_s in sorted(times.items()):
        algbw = size / time_s / 1e9
        half = f"{time_s * 1e6:.2f} {algbw:.2f} {algbw * 2 * (ranks - 1) / ranks:.2f} 0"
        lines.append(f"{size} {size // 4} float sum -1 {half} {half}")
    return "\n".join(lines) + "\n"


def print_calibrated(folder: Path, system: str, most_fitted: int, scratch: Path) -> list[float]:
    """Fits on a system's small all-reduce runs. Returns the errors on 8 to 32 nodes."""
    runs = [pair for pair in runs_of(folder, "slingshot") if pair[0]["run"].startswith(system)]
    logs = []
    for run, times in runs:
        if int(run["nodes"]) <= most_fitted and run["op"] == "all_reduce":
            logs.append(scratch / run["run"])
            logs[-1].write_text(as_log(run, times))
    largest = max((run for run, _ in runs), key=lambda run: int(run["nodes"]))
    cluster = scratch / f"{system}.yaml"
    fit = ask("calibrate", "-", *logs, "--out", cluster, given=cluster_of(largest))
    if "cluster" not in fit:
        sys.exit(f"{system}: {fit['findings']}")
    print(f"{system}, sizes left out: {fit['error_before']:.1%} to {fit['error_after']:.1%}")
    targeted = []
    for run, times in runs:
        before, after = (errors(predict(run, times, on), times, MIB) for on in ("-", cluster))
        print(f"| {run['run']} | {statistics.median(before):.0%} | "
              f"{statistics.median(after):.0%} |")
        if 8 <= int(run["nodes"]) <= 32:
            targeted += after
    return targeted


def print_b200_peaks(folder: Path) -> None:
    names = {"Ring": "ring", "Tree": "tree", "NVLSTree": "nvls_tree", "CollNet SHARP": "sharp"}
    for row in table(folder / "b200-scaling.csv"):
        if row["setting"] in [*names, ""] and row["op"] != "all_gather" \
                and row["nodes"] in ("2", "8", "46"):
            forced = ["--algorithm", names[row["setting"]]] if row["setting"] else []
            found = ask("collective", f"dgx-b200:{row['nodes']}", "--op", row["op"], *forced,
                        "--sizes", "16G")["rows"][0]["busbw_bytes_per_s"]
            print(row["op"], row["setting"], row["nodes"], "nodes:", row["peak_busbw_GBps"],
                  f"GB/s measured, {found / 1e9:.0f} simulated")


def print_steps(folder: Path, scratch: Path) -> None:
    """Of the published steps, those that use only what the model covers."""
    found = []
    for row in table(folder / "steps.csv"):
        if (row["framework"], row["experts"], row["cp"], row["virtual_stages"],
                row["tp_overlap"]) != ("megatron", "0", "1", "1", "0"):
            continue
        job = {key: row[key] for key in ("precision", "recompute", "flash_attention")} | {
            "model": {key: row[key] for key in
                      ("layers", "hidden", "heads", "kv_heads", "ffn", "gated", "vocab")},
            "parallel": {key: row[key] for key in
                         ("tp", "pp", "dp", "sharding", "sequence_parallel")},
            "batch": {"global": row["global_batch"], "micro": row["micro_batch"],
                      "sequence": row["sequence"]}}
        (scratch / "job.json").write_text(json.dumps(job))
        nodes = {"nodes": str(int(row["gpus"]) // int(row["gpus_per_node"]))}
        step_s = ask("simulate", "-", scratch / "job.json", "--no-advice",
                     given=cluster_of(row | nodes))["jobs"][0]["step_s"]
        found.append(step_s / float(row["step_s"]) - 1)
        print(f"| {row['run']} | {found[-1]:+.0%} |")
    print(f"{len(found)} steps: median {statistics.median(found):+.0%}")


def main(folder: Path) -> int:
    print_uncalibrated(folder)
    print_b200_peaks(folder)
    with tempfile.TemporaryDirectory() as scratch:
        print_steps(folder, Path(scratch))
        print_calibrated(folder, "polaris", 2, Path(scratch))
        error = statistics.median(print_calibrated(folder, "alps", 4, Path(scratch)))
    print(f"Alps, 8 to 32 nodes from 1 MiB, calibrated on 2 and 4: median error {error:.1%}"
          f" (target {CALIBRATED_TARGET:.0%})")
    return int(error > CALIBRATED_TARGET)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
