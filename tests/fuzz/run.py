"""Runs the fuzzer on each target in turn. Inputs that it finds are kept beside the program."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from seeds import all_seeds, dictionary  # noqa: E402

BRIEF_RUNS = 60


def fuzz(program: Path, name: str, seeds: list[bytes], seconds: int | None) -> bool:
    """With no seconds, a fixed number of runs from the seeds alone."""
    kept = program.parent / "found" / name
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    flags = [f"-artifact_prefix={kept}/", "-timeout=25", "-max_len=8192", "-print_final_stats=1"]
    flags += (
        [f"-max_total_time={seconds}", str(kept / "corpus")]
        if seconds
        else ["-seed=1", f"-runs={BRIEF_RUNS}", "-reload=0"]
    )
    before = os.times()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words").write_text(dictionary())
        Path(folder, "seeds").mkdir()
        for number, seed in enumerate(seeds):
            Path(folder, "seeds", str(number)).write_bytes(seed)
        done = subprocess.run(
            [program, *flags, "-print_funcs=0", "-dict=words", "seeds"],
            cwd=folder,
            env=os.environ | {"RAILSPINE_FUZZ": name.split("/")[0]},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        )
    runs = re.search(r"number_of_executed_units: (\d+)", done.stderr)
    verdict = "FAILED" if done.returncode else "ok"
    _, _, user_s, system_s, wall_s = (now - then for now, then in zip(os.times(), before))
    print(
        f"{name:30} {wall_s:6.1f} s, {user_s + system_s:6.1f} s of CPU, "
        f"{runs[1] if runs else 0:>9} runs: {verdict}"
    )
    if done.returncode:
        print(re.sub(r'(?m)^(#|INFO:|stat::|").*\n', "", done.stderr))
    sys.stdout.flush()
    return done.returncode == 0


def main() -> int:
    seeds = all_seeds()
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--briefly", action="store_true", help="a fixed number of runs, as in CI")
    parser.add_argument("seconds", type=int, nargs="?", default=600, help="for each target")
    parser.add_argument("targets", nargs="*", help=", ".join(seeds))
    given = parser.parse_args()
    for name in set(given.targets) - set(seeds):
        parser.error(f"there is no target `{name}`; --help lists them")
    seconds = None if given.briefly else given.seconds
    passed = [
        fuzz(given.program.resolve(), name, seeds[name], seconds) for name in given.targets or seeds
    ]
    return 0 if all(passed) else 1


sys.exit(main())
