"""Runs the fuzzer on each target. Inputs that it finds are kept beside the program."""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from seeds import all_seeds, dictionary  # noqa: E402

BRIEF_RUNS = 60
SPARE_S = 2
# Every allocation has its own block here, and recording where it was made is much of the time.
QUICK_ASAN = "malloc_context_size=2:quarantine_size_mb=32"


def run_once(program: Path, name: str, folder: str, flags: list[str]) -> tuple[int, float, str]:
    """Gives the exit status, the CPU time and the log."""
    with subprocess.Popen(
        [program, *flags, "-print_funcs=0", "-dict=words", "seeds"],
        cwd=folder,
        env={"ASAN_OPTIONS": QUICK_ASAN, **os.environ, "RAILSPINE_FUZZ": name.split("/")[0]},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
    ) as fuzzer:
        log = fuzzer.stderr.read()
        _, status, usage = os.wait4(fuzzer.pid, 0)
    return status, usage.ru_utime + usage.ru_stime, log


def fuzz(program: Path, name: str, seeds: list[bytes], seconds: int | None) -> bool:
    """With no seconds, a fixed number of runs from the seeds alone."""
    kept = program.parent / "found" / name
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    flags = [f"-artifact_prefix={kept}/", "-timeout=25", "-max_len=8192", "-print_final_stats=1"]
    failed, cpu_s, runs = 0, 0.0, 0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words").write_text(dictionary())
        Path(folder, "seeds").mkdir()
        for number, seed in enumerate(seeds):
            Path(folder, "seeds", str(number)).write_bytes(seed)
        # libFuzzer goes by the clock, so on a busy machine it is run again for the rest.
        while not failed and cpu_s <= (seconds or 0):
            length = (
                [f"-max_total_time={math.ceil(seconds - cpu_s) + SPARE_S}", str(kept / "corpus")]
                if seconds
                else ["-seed=1", f"-runs={BRIEF_RUNS}", "-reload=0"]
            )
            failed, spent_s, log = run_once(program, name, folder, flags + length)
            cpu_s += spent_s
            runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", log)))
    cause = "FAILED\n" + re.sub(r'(?m)^(#|INFO:|stat::|").*\n', "", log) if failed else "ok"
    sys.stdout.write(f"{name:36} {cpu_s:6.1f} s of CPU, {runs:>9} runs: {cause}\n")
    sys.stdout.flush()
    return not failed


def main() -> int:
    seeds = all_seeds()
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--briefly", action="store_true", help="a fixed number of runs, as in CI")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count(), help="targets at once")
    parser.add_argument("seconds", type=int, nargs="?", default=600, help="of CPU time for each")
    parser.add_argument("targets", nargs="*", help=", ".join(seeds))
    given = parser.parse_intermixed_args()
    for name in set(given.targets) - set(seeds):
        parser.error(f"there is no target `{name}`; --help lists them")
    seconds = None if given.briefly else given.seconds
    program = given.program.resolve()
    with ThreadPoolExecutor(given.jobs) as pool:
        passed = pool.map(lambda n: fuzz(program, n, seeds[n], seconds), given.targets or seeds)
        return 0 if all(list(passed)) else 1


sys.exit(main())
