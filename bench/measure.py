"""Runs whole commands, and compares their time and memory within one invocation."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RAILSPINE = os.environ.get("RAILSPINE", "build/railspine")


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_bytes: float
    output: str
    messages: str

    def __str__(self) -> str:
        return f"{self.cpu_s:8.3f} s {self.peak_bytes / 2**20:6.0f} MiB"


def run(command: list[str], scalar: bool = False, findings: bool = False) -> Cost:
    """GNU time stands between, since a child of ours would count our memory as its own."""
    with tempfile.TemporaryDirectory() as folder:
        peak, output, messages = (Path(folder, name) for name in ("peak", "output", "messages"))
        with output.open("w") as stdout, messages.open("w") as stderr:
            start_s = time.perf_counter()
            child = subprocess.Popen(["time", "-f", "%M", "-o", str(peak), *command],
                                     stdout=stdout, stderr=stderr,
                                     env=os.environ | {"RAILSPINE_SCALAR": "1" * scalar})
            _, status, usage = os.wait4(child.pid, 0)
            wall_s = time.perf_counter() - start_s
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, int(findings)):
            sys.exit(f"{' '.join(command[:4])} failed:\n{messages.read_text()}")
        peak_kib = int(peak.read_text().split()[-1])
        return Cost(usage.ru_utime + usage.ru_stime, wall_s, 1024 * peak_kib,
                    output.read_text(), messages.read_text())


def median(costs: list[Cost]) -> Cost:
    """Not the best, which on a shared machine favours short runs."""
    return Cost(statistics.median(cost.cpu_s for cost in costs),
                statistics.median(cost.wall_s for cost in costs),
                max(cost.peak_bytes for cost in costs), costs[0].output, costs[0].messages)


class Targets:
    def __init__(self) -> None:
        self.missed = 0

    def note(self, what: str, met: bool) -> None:
        self.missed += not met
        print(f"  {what}{'' if met else '  MISSED'}", flush=True)

    def at_most(self, what: str, figure: float, limit: float) -> None:
        self.note(f"{what}: {figure:.3g} (target: at most {limit:g})", figure <= limit)

    def at_least(self, what: str, figure: float, limit: float) -> None:
        self.note(f"{what}: {figure:,.1f} (target: at least {limit:,g})", figure >= limit)
