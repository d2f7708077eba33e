"""A function for each call. Keywords are the fields of its options, which its header explains."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Optional, Union

from ._handles import AnyCluster, AnyJob, Cluster, Job, Path, Settings, cluster_files
from ._library import call, plain_call
from ._running import Result, ask, write
from ._types import listed, setting_texts

__all__ = [
    "accept", "acceptance_plan", "calibrate", "calibrate_step", "catalog_list", "check",
    "cluster_bill", "cluster_domains", "cluster_export", "cluster_export_warnings",
    "cluster_failures", "cluster_inspect",
    "collective", "compare", "design", "dispatch", "estimate", "explain", "flows", "import_",
    "place_in_kubernetes", "place_in_slurm", "place_job", "profile", "profile_slowdown",
    "replay_queue", "simulate", "simulate_trace", "size_parse", "starter", "submit_to_slurm",
    "suggest", "sweep", "sweep_forget", "sweep_script", "text_save", "tune", "version",
]

Text = Optional[str]
Seed = Optional[int]  # None: the mean over ECMP's hashes
Paths = Union[Path, Iterable[Path]]
Jobs = Union[AnyJob, Sequence[AnyJob]]
Size = Union[float, str]
Scaling = Literal["none", "strong", "weak"]


def simulate(cluster: AnyCluster, *jobs: AnyJob, seed: Seed = None, exact: bool = False,
             no_advice: bool = False, steps: int = 0, seeds: int = 1, timeline: bool = False,
             no_fold: bool = False, even_faults: bool = False, engine: Text = None) -> Result:
    """How long is a step, and why? The jobs run side by side."""
    return ask("rspn_simulate", cluster, jobs, locals())


def simulate_trace(cluster: AnyCluster, path: Path, traced_on: AnyCluster | None = None, *,
                   seed: Seed = None, exact: bool = False, timeline: bool = False,
                   engine: Text = None) -> Result:
    """How long would the job of these PyTorch profiler traces take on the cluster?"""
    return ask("rspn_simulate_trace", cluster, path, traced_on, locals())


def tune(cluster: AnyCluster, job: AnyJob, *, seed: Seed = None, keep: Text = None, top: int = 5,
         simulations: int = 0, unpruned: bool = False, to: Text = None) -> Result:
    """The fastest layouts that fit. With `to`, `output` is the fastest in that framework's form."""
    return ask("rspn_tune", cluster, job, locals())


def _bytes(size: Size) -> float:
    return size_parse(size) if isinstance(size, str) else size


def collective(cluster: AnyCluster, op: str, sizes_bytes: Size | Iterable[Size], *,
               seed: Seed = None, exact: bool = False, algorithm: Text = None,
               protocol: Text = None, nodelist: Text = None, exclude: Text = None, nodes: int = 0,
               gpus_per_node: int = 0, gpus: int = 0, gpus_per_process: int = 0,
               engine: Text = None) -> Result:
    """What should nccl-tests show? A size is a number, or text such as "4G"."""
    return ask("rspn_collective", cluster, op, map(_bytes, listed(sizes_bytes)), locals())


def dispatch(cluster: AnyCluster, tokens: int | Iterable[int], *, hidden: int, experts: int,
             top_k: int, max_domains: int = 0, imbalance: float = 1, precision: Text = None,
             dispatcher: Text = None, seed: Seed = None, exact: bool = False,
             nodelist: Text = None, exclude: Text = None, nodes: int = 0, gpus_per_node: int = 0,
             gpus: int = 0, engine: Text = None) -> Result:
    """How long do each GPU's tokens take to reach one layer's experts, and to come back?"""
    return ask("rspn_dispatch", cluster, listed(tokens), locals(), locals())


def estimate(cluster: AnyCluster, op: str, size_bytes: Size, *, seed: Seed = None,
             node: Text = None) -> Result:
    """The whiteboard formula for a collective, beside the simulated time."""
    return ask("rspn_estimate", cluster, op, _bytes(size_bytes), locals())


def flows(cluster: AnyCluster, path: Path, *, seed: Seed = None, text: Text = None,
          ideal: bool = False, paths: bool = False, stats: bool = False, engine: Text = None,
          exact: bool = False) -> Result:
    """When does each transfer of a CSV file end? With `text`, the path only names it."""
    return ask("rspn_flows", cluster, path, locals())


def cluster_inspect(cluster: AnyCluster) -> Result:
    """Counts, ports, oversubscription, bisection, hops, cost and power."""
    return ask("rspn_cluster_inspect", cluster)


def cluster_bill(cluster: AnyCluster) -> Result:
    """The bill of materials."""
    return ask("rspn_cluster_bill", cluster)


def cluster_domains(cluster: AnyCluster, nodelist: Text = None) -> Result:
    """Each NIC with its NVLink domain, GPU, rail and leaves."""
    return ask("rspn_cluster_domains", cluster, nodelist)


def cluster_failures(cluster: AnyCluster, *, job: AnyJob | None = None,
                     seed: Seed = None) -> Result:
    """The kinds of single failure, worst first."""
    return ask("rspn_cluster_failures", cluster, locals())


def cluster_export(cluster: AnyCluster, format: str) -> str:
    """The cluster in a format of `railspine export --to`."""
    return write("rspn_cluster_export", cluster, format)


def cluster_export_warnings(cluster: AnyCluster, format: str) -> Result:
    """The cluster's own warnings, and what that format leaves out."""
    return ask("rspn_cluster_export_warnings", cluster, format)


def design(base: AnyCluster, *, gpus: int = 0, kinds: Text = None, switch_ports: Text = None,
           tiers: Text = None, oversubscription: Text = None, budget: Text = None,
           power: Text = None, pick: int = 1, job: AnyJob | None = None, seed: Seed = None,
           networks: Text = None, jobs: Sequence[AnyJob] = ()) -> Result:
    """The fabrics that keep these limits, for nodes like the first of `base`. The first is the
    cheapest that holds for `job` and all of `jobs`."""
    return ask("rspn_design", base, locals())


def compare(a: tuple[str, AnyCluster, Jobs], b: tuple[str, AnyCluster, Jobs], *,
            seed: Seed = None) -> Result:
    """Each side is a name, a cluster, and a job or a list of jobs, which are compared in pairs."""
    jobs = [listed(a[2]), listed(b[2])]
    if len(jobs[0]) != len(jobs[1]):
        raise ValueError("the sides must have as many jobs")
    # The library knows a cluster that the sides share by its address.
    first = {"name": a[0], "cluster": Cluster.of(a[1]), "jobs": jobs[0]}
    second = {"name": b[0], "cluster": first["cluster"] if a[1] == b[1] else b[1], "jobs": jobs[1]}
    return ask("rspn_compare", first, second, len(jobs[0]), locals())


def _sweep_options(given: dict[str, Any]) -> dict[str, Any]:
    """Each point is loaded anew, so a sweep takes what loads the cluster and the job."""
    options: dict[str, Any] = {**given, "settings": setting_texts(given["settings"])}
    for key, kind in ("cluster", Cluster), ("job", Job):
        options[key], options[f"{key}_text"], own = kind.origin(given[key])
        options["settings"] = own + options["settings"]
    return options


def sweep(cluster: AnyCluster, job: AnyJob, *, settings: Settings = (), variations: Settings = (),
          scaling: Scaling = "none", step_nodes: int = 0, most_nodes: int = 0, seed: Seed = None,
          folder: Path | None = None, merge: bool = False, shard: int = 0,
          shards: int = 0) -> Result:
    """Simulates every combination of variations such as {"job.parallel.tp": [2, 4, 8]}."""
    options = _sweep_options(locals())
    return ask("rspn_sweep", options["cluster"], options["job"], options)


def sweep_script(cluster: AnyCluster, job: AnyJob, program: Path, directory: Path, *, folder: Path,
                 settings: Settings = (), variations: Settings = (),
                 scaling: Scaling = "none", step_nodes: int = 0, most_nodes: int = 0,
                 seed: Seed = None, task_cpus: int = 0, shards: int = 0) -> str:
    """A batch script that runs the sweep as a Slurm job array.

    Its tasks read files, so a dict is saved as FOLDER.cluster.json or FOLDER.job.json."""
    options = _sweep_options(locals())
    for key in "cluster", "job":
        if options[f"{key}_text"] is not None:
            options[key] = os.path.abspath(os.path.join(directory, folder)) + f".{key}.json"
            text_save(options[f"{key}_text"], options[key])
    return write("rspn_sweep_script", options["cluster"], options["job"], options, program,
                 directory)


def sweep_forget(folder: Path) -> None:
    """Removes a sweep's points, and then the folder if nothing else is in it."""
    plain_call("rspn_sweep_forget", folder)


def place_job(cluster: AnyCluster, *jobs: AnyJob, seed: Seed = None, policy: Text = None,
              baseline: Text = None, nodes: int = 0, free: Text = None, exclude: Text = None,
              running: Text = None, launcher: Text = None, order_all: bool = False) -> Result:
    """Which nodes, in which order? Jobs that name their `nodes` are running already."""
    return ask("rspn_place_job", cluster, jobs, locals())


def place_in_slurm(cluster: AnyCluster, *jobs: AnyJob, seed: Seed = None, policy: Text = None,
                   baseline: Text = None, nodes: int = 0, free: Text = None, exclude: Text = None,
                   running: Text = None, partition: Text = None, timeout_s: float = 30) -> Result:
    """As place_job, with the free nodes and the running jobs that Slurm has."""
    return ask("rspn_place_in_slurm", cluster, jobs, locals())


def submit_to_slurm(cluster: AnyCluster, jobs: Jobs, arguments: Sequence[str], *,
                    seed: Seed = None, policy: Text = None, baseline: Text = None, nodes: int = 0,
                    free: Text = None, exclude: Text = None, running: Text = None,
                    partition: Text = None, timeout_s: float = 30, dry_run: bool = False) -> Result:
    """Places the job, and runs sbatch with these arguments on the chosen nodes."""
    return ask("rspn_submit_to_slurm", cluster, jobs, arguments, locals())


def place_in_kubernetes(cluster: AnyCluster, job: AnyJob | None = None, *, seed: Seed = None,
                        policy: Text = None, baseline: Text = None, free: Text = None,
                        exclude: Text = None, running: Text = None, name_space: Text = None,
                        timeout_s: float = 30, dry_run: bool = False) -> Result:
    """Places every gang of gated pods that is complete and has room, once."""
    return ask("rspn_place_in_kubernetes", cluster, job, locals())


def replay_queue(cluster: AnyCluster, path: Path, *, seed: Seed = None, policy: Text = None,
                 free: Text = None, exclude: Text = None, baseline: Text = None,
                 mix: Sequence[str] = (), to: Text = None, partition: Text = None) -> Result:
    """Which scheduling rule suits this history of jobs? `mix` has items like "moe.yaml=0.3"."""
    return ask("rspn_replay_queue", cluster, path, locals())


def profile(cluster: AnyCluster | None, paths: Paths, *, seed: Seed = None, op: Text = None,
            algorithm: Text = None, protocol: Text = None, settings: Settings = ()) -> Result:
    """Are these measurements good, and if not, why? With no cluster, it is inferred."""
    return ask("rspn_profile", cluster, paths, locals())


def profile_slowdown(now: Path, before: Path) -> Result:
    """Why did the job of these traces get slower?"""
    return ask("rspn_profile_slowdown", now, before)


def acceptance_plan(cluster: AnyCluster, *, launcher: Literal["slurm", "kubernetes"] = "slurm",
                    nodelist: Text = None, exclude: Text = None, seed: int = 0) -> Result:
    """The runs that test every part. The result's "output" is the script or the manifest."""
    return ask("rspn_acceptance_plan", cluster, locals())


def accept(cluster: AnyCluster, paths: Paths, *, share: float = 0.9, op: Text = None,
           algorithm: Text = None, protocol: Text = None,
           cluster_source: AnyCluster | None = None, seed: int = 0) -> Result:
    """Does every part reach this share of its simulated rate, in these nccl-tests logs?"""
    with cluster_files() as as_path:
        cluster_source = as_path(cluster_source)
        return ask("rspn_accept", cluster, paths, locals())


def calibrate(cluster: AnyCluster, paths: Paths, *, seed: Seed = None, op: Text = None,
              algorithm: Text = None, protocol: Text = None) -> Result:
    """Fits the cluster's constants to its nccl-tests runs."""
    return ask("rspn_calibrate", cluster, paths, locals())


def calibrate_step(cluster: AnyCluster, job: AnyJob, step_time: str, *,
                   seed: Seed = None) -> Result:
    """Fits the speed of the GPUs to one measured step, such as "4.2s"."""
    return ask("rspn_calibrate_step", cluster, job, step_time, locals())


def import_(paths: Paths, *, merge: bool = False, local: bool = False, node_type: Text = None,
            host_map: Path | None = None, nodelist: Text = None, exclude: Text = None,
            settings: Settings = (), format: Text = None, labels: Text = None) -> Result:
    """What do these captures say? With `merge`, the result's "cluster" is a cluster file."""
    return ask("rspn_import", paths, locals())


def check(paths: AnyCluster | Iterable[AnyCluster], *, against: AnyCluster | None = None,
          job: AnyJob | None = None, seed: Seed = None, local: bool = False, node_type: Text = None,
          host_map: Path | None = None, nodelist: Text = None, exclude: Text = None,
          settings: Settings = (), format: Text = None, labels: Text = None,
          known: Path | None = None) -> Result:
    """What is wrong with these captures or this cluster, and what does it cost the job?"""
    options = dict(locals())
    with cluster_files() as as_path:
        return ask("rspn_check", map(as_path, listed(paths)),
                   {**options, "merging": options, "against": as_path(against)})


def catalog_list(kind: Text = None) -> Result:
    """What is built in: gpus, nodes, networks, presets, models or frameworks; or all of them."""
    return ask("rspn_catalog_list", kind)


def starter(kind: str, like: Text = None) -> str:
    """A commented file to edit, for a "cluster" or a "job"."""
    return write("rspn_starter", kind, like)


def explain(code: str) -> str:
    """What the code of an error or a finding means."""
    return write("rspn_explain", code)


def size_parse(text: str, what: str = "the size") -> float:
    """Bytes, from "4096M" or "25GB"."""
    return float(call("rspn_size_parse", text, what))


def suggest(word: str, words: Iterable[str]) -> str | None:
    """The likeliest of the words that a mistyped one stands for."""
    nearest: str | None = plain_call("rspn_suggest", word, words)
    return nearest


def text_save(text: str, path: Path) -> None:
    """Writes the file whole or not at all."""
    call("rspn_text_save", text, path)


def version() -> str:
    """The shared library's version."""
    return str(plain_call("rspn_version"))
