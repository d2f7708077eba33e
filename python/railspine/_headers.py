"""include/railspine/, for ctypes. tests/library/binding_test.py has the compiler compare them."""

from __future__ import annotations

import ctypes

from ._types import (FLAG, INT, MAYBE_TEXT, NO_SEED, REAL, REALS, SEED, SETTINGS, SIZE, TEXT, TEXTS,
                     VARIATIONS, Struct, Type, array, choice, optional)


def _unchanged(spelling: str, ctype: object = ctypes.c_void_p) -> Type:
    return Type(spelling, ctype, lambda value: value)


def _handle(name: str) -> Type:
    """A source is loaded for the call. The pointer keeps its handle alive."""

    def convert(value: object) -> ctypes.c_void_p:
        from . import _handles  # which needs this module first

        owner = getattr(_handles, name).of(value)._handle
        address = ctypes.c_void_p(owner._as_parameter_.value)
        setattr(address, "owner", owner)
        return address

    return Type(f"const rspn_{name.lower()} *", ctypes.c_void_p, convert)


def _chars(count: int) -> Type:
    return _unchanged("char *", ctypes.c_char * count)


def _options(name: str, /, **fields: Type | tuple[Type, object]) -> Struct:
    return Struct(f"rspn_{name}_options", size=SIZE, **fields)


STATUSES = ("ok", "input", "memory", "system", "stopped")
STATUS = choice("rspn_status", *STATUSES)
FORMAT = choice("rspn_format", "table", "json", "csv", "trace", "html", "prometheus")
SCALING = choice("rspn_scaling", "none", "strong", "weak")
LAUNCHER = choice("rspn_launcher", "slurm", "kubernetes")

CLUSTER = _handle("Cluster")
JOB = _handle("Job")
JOBS = array("const rspn_job *const *", JOB)
RESULT = _unchanged("const rspn_result *")
WATCHER = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_char_p, ctypes.c_double, ctypes.c_double,
                           ctypes.c_void_p)

ERROR = Struct("rspn_error", status=STATUS, code=_chars(48), message=_chars(512), help=_chars(512),
               file=_chars(512), line=INT, column=INT, excerpt=_chars(160))
CONDUCT = Struct("rspn_conduct", size=SIZE, threads=INT,
                 watcher=_unchanged("rspn_watcher *", WATCHER), context=_unchanged("void *"),
                 scalar=FLAG, destination=MAYBE_TEXT)
PAGE_INPUT = Struct("rspn_page_input", name=TEXT, text=TEXT)
SIDE = Struct("rspn_compare_side", name=TEXT, cluster=CLUSTER, jobs=JOBS._replace(counted=False))

LOAD = _options("load", text=MAYBE_TEXT, settings=SETTINGS, setting_count=INT)
RENDER = _options(
    "render", format=FORMAT, no_headers=FLAG, arguments=TEXTS, argument_count=INT,
    inputs=array("const rspn_page_input *", Type("", PAGE_INPUT.ctype, PAGE_INPUT.fill)),
    input_count=INT)
SIMULATE = _options("simulate", seed=NO_SEED, exact=FLAG, no_advice=FLAG, steps=(INT, 0),
                    seeds=(INT, 1), timeline=FLAG, no_fold=FLAG, even_faults=FLAG,
                    engine=MAYBE_TEXT)
TUNE = _options("tune", seed=NO_SEED, keep=MAYBE_TEXT, top=(INT, 5), simulations=INT, unpruned=FLAG,
                to=MAYBE_TEXT)
COLLECTIVE = _options(
    "collective", seed=NO_SEED, exact=FLAG, algorithm=MAYBE_TEXT, protocol=MAYBE_TEXT,
    nodelist=MAYBE_TEXT, exclude=MAYBE_TEXT, nodes=INT, gpus_per_node=INT, gpus=INT,
    gpus_per_process=INT, engine=MAYBE_TEXT)
DISPATCH = _options("dispatch", hidden=INT, experts=INT, top_k=INT, max_domains=INT,
                    imbalance=(REAL, 1), precision=MAYBE_TEXT, dispatcher=MAYBE_TEXT)
ESTIMATE = _options("estimate", seed=NO_SEED, node=MAYBE_TEXT)
FLOWS = _options("flows", seed=NO_SEED, text=MAYBE_TEXT, ideal=FLAG, paths=FLAG, stats=FLAG,
                 engine=MAYBE_TEXT, exact=FLAG)
FAILURE = _options("failure", job=optional(JOB), seed=NO_SEED)
DESIGN = _options(
    "design", gpus=INT, kinds=MAYBE_TEXT, switch_ports=MAYBE_TEXT, tiers=MAYBE_TEXT,
    oversubscription=MAYBE_TEXT, budget=MAYBE_TEXT, power=MAYBE_TEXT, pick=(INT, 1),
    job=optional(JOB), seed=NO_SEED, networks=MAYBE_TEXT, jobs=JOBS, job_count=INT)
COMPARE = _options("compare", seed=NO_SEED)
SWEEP = _options(
    "sweep", settings=SETTINGS, setting_count=INT, variations=VARIATIONS, variation_count=INT,
    scaling=SCALING, step_nodes=INT, most_nodes=INT, seed=NO_SEED, task_cpus=INT, folder=MAYBE_TEXT,
    merge=FLAG, shard=INT, shards=INT, cluster_text=MAYBE_TEXT, job_text=MAYBE_TEXT)
PLACE = _options(
    "place", seed=NO_SEED, policy=MAYBE_TEXT, baseline=MAYBE_TEXT, nodes=INT, free=MAYBE_TEXT,
    exclude=MAYBE_TEXT, running=MAYBE_TEXT, launcher=MAYBE_TEXT, order_all=FLAG,
    partition=MAYBE_TEXT, name_space=MAYBE_TEXT, timeout_s=(REAL, 30), dry_run=FLAG,
    mix=TEXTS, mix_count=INT, to=MAYBE_TEXT)
PROFILE = _options("profile", seed=NO_SEED, op=MAYBE_TEXT, algorithm=MAYBE_TEXT,
                   protocol=MAYBE_TEXT, settings=SETTINGS, setting_count=INT)
IMPORT = _options(
    "import", merge=FLAG, local=FLAG, node_type=MAYBE_TEXT, host_map=MAYBE_TEXT,
    nodelist=MAYBE_TEXT, exclude=MAYBE_TEXT, settings=SETTINGS, setting_count=INT,
    format=MAYBE_TEXT,
    labels=MAYBE_TEXT)
CHECK = _options("check", merging=IMPORT.pointer, against=MAYBE_TEXT, job=optional(JOB),
                 seed=NO_SEED, known=MAYBE_TEXT)
ACCEPTANCE_PLAN = _options("acceptance_plan", launcher=LAUNCHER, nodelist=MAYBE_TEXT,
                           exclude=MAYBE_TEXT, seed=SEED)
ACCEPT = _options("accept", share=(REAL, 0.9), op=MAYBE_TEXT, algorithm=MAYBE_TEXT,
                  protocol=MAYBE_TEXT, cluster_source=MAYBE_TEXT, seed=SEED)

# The calls that can fail: what each makes, if anything, and its inputs. In C a list is followed by
# its count, and the inputs by the output and the error.
CALLS: dict[str, tuple[str | None, list[Type]]] = {
    "rspn_accept": ("rspn_result", [CLUSTER, TEXTS, ACCEPT.pointer]),
    "rspn_acceptance_plan": ("rspn_result", [CLUSTER, ACCEPTANCE_PLAN.pointer]),
    "rspn_calibrate": ("rspn_result", [CLUSTER, TEXTS, PROFILE.pointer]),
    "rspn_calibrate_step": ("rspn_result", [CLUSTER, JOB, TEXT, PROFILE.pointer]),
    "rspn_catalog_list": ("rspn_result", [MAYBE_TEXT]),
    "rspn_check": ("rspn_result", [TEXTS, CHECK.pointer]),
    "rspn_cluster_bill": ("rspn_result", [CLUSTER]),
    "rspn_cluster_domains": ("rspn_result", [CLUSTER, MAYBE_TEXT]),
    "rspn_cluster_export": ("rspn_output", [CLUSTER, TEXT]),
    "rspn_cluster_export_warnings": ("rspn_result", [CLUSTER, TEXT]),
    "rspn_cluster_failures": ("rspn_result", [CLUSTER, FAILURE.pointer]),
    "rspn_cluster_inspect": ("rspn_result", [CLUSTER]),
    "rspn_cluster_load": ("rspn_cluster", [TEXT, LOAD.pointer]),
    "rspn_collective": ("rspn_result", [CLUSTER, TEXT, REALS, COLLECTIVE.pointer]),
    "rspn_compare": ("rspn_result", [SIDE.pointer, SIDE.pointer, INT, COMPARE.pointer]),
    "rspn_conduct_set": (None, [optional(CONDUCT.pointer)]),
    "rspn_design": ("rspn_result", [CLUSTER, DESIGN.pointer]),
    "rspn_dispatch": ("rspn_result", [CLUSTER, REALS, DISPATCH.pointer, COLLECTIVE.pointer]),
    "rspn_estimate": ("rspn_result", [CLUSTER, TEXT, REAL, ESTIMATE.pointer]),
    "rspn_explain": ("rspn_output", [TEXT]),
    "rspn_flows": ("rspn_result", [CLUSTER, TEXT, FLOWS.pointer]),
    "rspn_import": ("rspn_result", [TEXTS, IMPORT.pointer]),
    "rspn_job_load": ("rspn_job", [TEXT, LOAD.pointer]),
    "rspn_place_in_kubernetes": ("rspn_result", [CLUSTER, optional(JOB), PLACE.pointer]),
    "rspn_place_in_slurm": ("rspn_result", [CLUSTER, JOBS, PLACE.pointer]),
    "rspn_place_job": ("rspn_result", [CLUSTER, JOBS, PLACE.pointer]),
    "rspn_profile": ("rspn_result", [optional(CLUSTER), TEXTS, PROFILE.pointer]),
    "rspn_profile_slowdown": ("rspn_result", [TEXT, TEXT]),
    "rspn_replay_queue": ("rspn_result", [CLUSTER, TEXT, PLACE.pointer]),
    "rspn_result_render": ("rspn_output", [RESULT, RENDER.pointer]),
    "rspn_simulate": ("rspn_result", [CLUSTER, JOBS, SIMULATE.pointer]),
    "rspn_simulate_trace": ("rspn_result", [CLUSTER, TEXT, optional(CLUSTER), SIMULATE.pointer]),
    "rspn_size_parse": ("double", [TEXT, TEXT]),
    "rspn_starter": ("rspn_output", [TEXT, MAYBE_TEXT]),
    "rspn_submit_to_slurm": ("rspn_result", [CLUSTER, JOBS, TEXTS, PLACE.pointer]),
    "rspn_sweep": ("rspn_result", [TEXT, TEXT, SWEEP.pointer]),
    "rspn_sweep_script": ("rspn_output", [TEXT, TEXT, SWEEP.pointer, TEXT, TEXT]),
    "rspn_text_save": (None, [TEXT, TEXT]),
    "rspn_tune": ("rspn_result", [CLUSTER, JOB, TUNE.pointer]),
}

# The others: what each returns, and its inputs.
VOID = _unchanged("void", None)
PLAIN_CALLS: dict[str, tuple[Type, list[Type]]] = {
    "rspn_cluster_free": (VOID, [_unchanged("rspn_cluster *")]),
    "rspn_job_free": (VOID, [_unchanged("rspn_job *")]),
    "rspn_output_free": (VOID, [_unchanged("rspn_output *")]),
    "rspn_output_text": (TEXT, [_unchanged("const rspn_output *")]),
    "rspn_result_free": (VOID, [_unchanged("rspn_result *")]),
    "rspn_suggest": (TEXT, [TEXT, TEXTS]),
    "rspn_sweep_forget": (VOID, [TEXT]),
    "rspn_version": (TEXT, []),
}


def prototype(name: str) -> tuple[Type, list[Type]]:
    """The type that the function returns, and those of all its parameters."""
    if name in PLAIN_CALLS:
        returned, inputs = PLAIN_CALLS[name]
        outputs = []
    else:
        made, inputs = CALLS[name]
        returned = STATUS
        outputs = [_unchanged("double *" if made == "double" else f"{made} **")] if made else []
        outputs.append(_unchanged("rspn_error *"))
    return returned, [each for of in inputs for each in [of, INT][: 1 + of.counted]] + outputs
