"""A made-up training job, with planted faults, written as PyTorch's profiler would trace it.

Each rank has a host that launches, a stream that computes, and one that reduces gradients. A
collective starts on each rank when that is ready, and ends on all a transfer after the last. Times
are in microseconds.
"""

from __future__ import annotations

import json
import random
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

GEMM_US, NORM_US, LAUNCH_US, LOAD_US, COPY_US = 4000.0, 600.0, 30.0, 500.0, 200.0
ACTIVATION_BYTES, BUCKET_BYTES = 32 << 20, 128 << 20
NVLINK_BYTES_PER_US, NETWORK_BYTES_PER_US = 200e3, 25e3
Scales = dict[int, float]  # by rank


@dataclass
class Job:
    tp: int = 1
    pp: int = 1
    dp: int = 4
    gpus_per_host: int = 2
    layers: int = 3
    microbatches: int = 2
    steps: int = 5
    noise: float = 0.03  # of each kernel and transfer; a third of it is shared by a rank's step
    metadata: str = "seq"  # or "groups", without sequence numbers; or "none"
    host_waits: bool = True  # for the GPU, at the end of each step
    first_step: int = 10

    batch: Scales = field(default_factory=dict)
    gpu: Scales = field(default_factory=dict)
    nic: Scales = field(default_factory=dict)
    nvlink: Scales = field(default_factory=dict)
    loader_us: Scales = field(default_factory=dict)
    copy_us: Scales = field(default_factory=dict)
    launch_us: Scales = field(default_factory=dict)
    collections_us: dict[tuple[int, int], float] = field(default_factory=dict)  # by step and rank
    bucket_bytes: int = BUCKET_BYTES

    @property
    def world(self) -> int:
        return self.tp * self.pp * self.dp

    def rank(self, stage: int, replica: int, shard: int) -> int:
        return (stage * self.dp + replica) * self.tp + shard

    def host(self, rank: int) -> str:
        return f"gpu{rank // self.gpus_per_host + 1:03d}"

    def everyone(self, value: float) -> Scales:
        return dict.fromkeys(range(self.world), value)


@dataclass
class Rank:
    clock_us: float  # how far its host's clock is off
    host_us: float = 0
    ready_us: dict[int, float] = field(default_factory=lambda: {7: 0.0, 20: 0.0})  # by stream
    pace: float = 1
    events: list[dict[str, Any]] = field(default_factory=list)

    def log(self, category: str, name: str, start: float, time: float, **args: Any) -> None:
        self.events.append({"ph": "X", "cat": category, "name": name, "pid": 1, "tid": 1,
                            "ts": round(start + self.clock_us, 1), "dur": round(time, 1),
                            "args": args})

    def on_host(self, category: str, name: str, time: float, **args: Any) -> None:
        self.log(category, name, self.host_us, time, **args)
        self.host_us += time


class Run:
    def __init__(self, job: Job, seed: int) -> None:
        self.job = job
        self.random = random.Random(seed)
        clocks = {job.host(r): self.random.uniform(1e6, 9e6) for r in range(job.world)}
        self.ranks = [Rank(clocks[job.host(r)]) for r in range(job.world)]
        self.sequences: dict[str, int] = {}
        for step in range(job.steps):
            self.step(step)

    def jitter(self, share: float = 1) -> float:
        return max(0.5, self.random.gauss(1, share * self.job.noise))

    def launch(self, number: int, stream: int) -> tuple[float, int]:
        rank = self.ranks[number]
        correlation = len(rank.events) + 1
        rank.host_us += self.job.launch_us.get(number, LAUNCH_US)
        rank.on_host("cuda_runtime", "cudaLaunchKernel", 5, correlation=correlation)
        return max(rank.host_us, rank.ready_us[7], rank.ready_us[stream]), correlation

    def compute(self, number: int, name: str, time: float) -> None:
        rank = self.ranks[number]
        start, correlation = self.launch(number, 7)
        batch = self.job.batch.get(number, 1)
        time *= batch * self.job.gpu.get(number, 1) * rank.pace * self.jitter()
        rank.log("kernel", name, start, time, stream=7, correlation=correlation,
                 grid=[round(128 * batch), 1, 1])
        rank.ready_us[7] = start + time

    def transfer_us(self, members: list[int], size: int) -> float:
        job = self.job
        within = len({job.host(r) for r in members}) == 1
        slowest = max((job.nvlink if within else job.nic).get(r, 1) for r in members)
        rate = NVLINK_BYTES_PER_US if within else NETWORK_BYTES_PER_US
        return 20 + size / rate * slowest * self.jitter()

    def collective(self, members: list[int], size: int, stream: int, send: bool = False) -> None:
        if len(members) < 2:
            return
        name = "-".join(map(str, sorted(members)))
        self.sequences[name] = self.sequences.get(name, 900) + 1
        starts = [self.launch(number, stream) for number in members]
        end = max(start for start, _ in starts) + self.transfer_us(members, size)
        for number, (start, correlation) in zip(members, starts):
            args: dict[str, Any] = {
                "Collective name": "allreduce", "In msg nelems": size // 4, "dtype": "Float",
                "Group size": len(members), "Process Group Name": name,
                "Process Group Ranks": str(sorted(members))}
            if send and number == members[0]:
                args.update({"Collective name": "send", "Dst Rank": members[1]})
            elif send:
                args.update({"Collective name": "recv", "Src Rank": members[0]})
            if self.job.metadata == "seq":
                args["Seq"] = self.sequences[name] + (number if send else 0)
            kernel = "ncclDevKernel_SendRecv" if send else "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
            self.ranks[number].log("kernel", kernel, start, end - start, stream=stream,
                                   correlation=correlation,
                                   **({} if self.job.metadata == "none" else args))
            self.ranks[number].ready_us[stream] = end

    def begin(self, step: int, number: int) -> None:
        job, rank = self.job, self.ranks[number]
        rank.pace = self.jitter(1 / 3)
        if (step, number) in job.collections_us:
            rank.on_host("python_function", "Python GC", job.collections_us[step, number])
        rank.on_host("user_annotation", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter"
                     ".__next__", job.loader_us.get(number, LOAD_US) * self.jitter())
        start, time = max(rank.host_us, rank.ready_us[7]), job.copy_us.get(number, COPY_US)
        rank.log("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", start, time, stream=7)
        rank.ready_us[7] = start + time

    def layer(self, stage: int, reduces: bool) -> None:
        job = self.job
        for replica in range(job.dp):
            shards = [job.rank(stage, replica, shard) for shard in range(job.tp)]
            for number in shards:
                self.compute(number, "sm90_xmma_gemm_bf16", GEMM_US)
                self.compute(number, "layer_norm_kernel", NORM_US)
            self.collective(shards, ACTIVATION_BYTES, 7)
        for shard in range(job.tp if reduces else 0):
            self.collective([job.rank(stage, replica, shard) for replica in range(job.dp)],
                            job.bucket_bytes, 20)

    def one_pass(self, stages: list[int], reduces: bool) -> None:
        job = self.job
        for stage, following in zip(stages, [*stages[1:], None]):
            for _ in range(job.layers):
                self.layer(stage, reduces)
            for offset in range(job.dp * job.tp):
                if following is not None:
                    pair = [job.rank(end, 0, offset) for end in (stage, following)]
                    self.collective(pair, ACTIVATION_BYTES, 7, send=True)

    def step(self, step: int) -> None:
        job = self.job
        starts = [rank.host_us for rank in self.ranks]
        for number in range(job.world):
            self.begin(step, number)
        for _ in range(job.microbatches):
            self.one_pass(list(range(job.pp)), False)
        for left in reversed(range(job.microbatches)):
            self.one_pass(list(reversed(range(job.pp))), left == 0)
        for number, rank in enumerate(self.ranks):
            rank.ready_us[7] = max(rank.ready_us.values())
            self.compute(number, "multi_tensor_apply_kernel", NORM_US)
        self.collective(list(range(job.world)), 4, 7)  # the loss
        for rank, start in zip(self.ranks, starts):
            rank.host_us = max(rank.host_us, rank.ready_us[7] if job.host_waits else 0) + 10
            rank.log("user_annotation", f"ProfilerStep#{job.first_step + step}", start,
                     rank.host_us - start)

    def step_us(self) -> float:
        return self.ranks[0].ready_us[7] / self.job.steps

    def document(self, number: int) -> dict[str, Any]:
        return {"distributedInfo": {"rank": number, "world_size": self.job.world},
                "host_name": self.job.host(number), "traceEvents": self.ranks[number].events}

    def write(self, folder: Path, without: tuple[int, ...] = ()) -> None:
        folder.mkdir()
        for number in set(range(self.job.world)) - set(without):
            (folder / f"rank{number}.json").write_text(json.dumps(self.document(number)))
