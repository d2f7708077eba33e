"""Megatron's, torchtitan's and DeepSpeed's files as jobs, and `tune --to`."""

from __future__ import annotations

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from captures import BINARY, Json

CLUSTER = "dgx-h100:2"
SHAPE = "--num-layers 8 --hidden-size 1024 --num-attention-heads 16 --vocab-size 4096"
FLAGS = f"{SHAPE} --seq-length 1024 --micro-batch-size 1 --global-batch-size 32 --bf16"
TRAIN = f"torchrun --nnodes 2 --nproc_per_node 8 pretrain_gpt.py {FLAGS}"
TP = "--tensor-model-parallel-size"
PP = "--pipeline-model-parallel-size"
TITAN = """[model]
name = "qwen3"  # a comment
flavor = '0.6B'
[training]
seq_len = 1_024
local_batch_size = 4
[activation_checkpoint]
mode = "none"
[parallelism]
"""
# What Megatron does when no flag says otherwise, as a job file.
PLAIN_MEGATRON: Json = {
    "model": {"layers": 8, "hidden": 1024, "heads": 16, "ffn": 4096, "vocab": 4096, "tied": True},
    "parallel": {"tp": 2, "dp": 8, "sharding": "none", "sequence_parallel": False},
    "batch": {"global": 32, "sequence": 1024},
    "framework": {"overlap_gradients": "never", "overlap_weights": False, "fused_loss": False},
}


class Launch(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_on(self, text: str, *more: str, verb: str = "simulate") -> tuple[int, str, str]:
        (self.folder / "job").write_bytes(text.encode())
        done = subprocess.run([BINARY, verb, CLUSTER, str(self.folder / "job"), *more],
                              capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    def answer(self, text: str, *settings: str) -> Json:
        status, out, err = self.run_on(text, "--json", "--no-advice",
                                       *(f"--set=job.{each}" for each in settings))
        self.assertEqual(status, 0, err)
        return json.loads(out)

    def job(self, text: str, *settings: str) -> Json:
        return self.answer(text, *settings)["jobs"][0]

    def has(self, section: Json, **values: object) -> None:
        self.assertEqual({key: section[key] for key in values}, values)

    def same_step(self, text: str, other: str, *settings: str) -> None:
        self.assertEqual(self.job(text)["step_s"], self.job(other, *settings)["step_s"])

    def refused(self, text: str, *parts: str) -> None:
        status, _, err = self.run_on(text)
        self.assertEqual(status, 2, err)
        for part in parts:
            self.assertIn(part, err)

    def warnings(self, text: str, *settings: str) -> list[tuple[str, int]]:
        return [(each["id"], int((each["where"] + ":0").split(":")[1]))
                for each in self.answer(text, *settings)["findings"]]

    def test_absent_flags_have_megatrons_defaults(self) -> None:
        self.same_step(f"{TRAIN} {TP} 2", json.dumps(PLAIN_MEGATRON))

    def test_the_shell_is_followed(self) -> None:
        for lines in (
            "T=${T:-4}", ": ${T:=4}", "export T='4'", "T=$1\nT=${T:-4}", "t=1 T=4 # T=8\nt=2",
            "N=16\nT=$(( (N - 4) / 3 ))", "let T=2*2", "T=$(expr 2 + 2)", "T=8\n((T = T / 2))",
            'S=b\nif [ "$S" = a ]; then T=2\nelif [[ $S == b* && -z $X ]]; then T=4\nelse T=8; fi',
            "S=7B\ncase $S in\n1B) T=1 ;;\n'3B' | 7B) T=4 ;;\n*) T=8 ;;\nesac",
            "T=4\n[ $T -gt 4 ] && T=1\ncd x || { echo no; exit 1; }",
            "wide() { T=8; }\nfunction to {\n T=$1\n}\nto 4",
            "T=4\nwhile [[ $# -gt 0 ]]; do T=$1; shift; done",
            "T=4\ncat <<END >notes\nit's T=2\nT=8\nEND",
            f"T=4\n# {TRAIN} {TP} 8\nX=$(date | tr ')' x)",
        ):
            with self.subTest(lines):
                self.has(self.job(f"{lines}\n{TRAIN} {TP} $T\n")["parallel"], tp=4, dp=4)

    def test_the_ways_to_write_a_command(self) -> None:
        for text in (
            f'A=(\n {TP} 2 # old\n)\nA+=("{TP} 4")\n{TRAIN} "${{A[@]}}" 2>&1 | tee log',
            f'C="{TRAIN} \\\n {TP}=4"\nsrun bash -c "$C"\necho {TRAIN} {TP} 8',
            f"\ufeff#!/bin/bash\r\n{TRAIN} \\ \r\n  # {TP} 2 \\\r\n  {TP} 4\r\n",
            f"#!/bin/sh\n#SBATCH -N 2\n#SBATCH --gres=gpu:h100:8\nsrun python a.py {FLAGS} {TP} 4",
            f"sbatch <<END\nsrun {TRAIN} {TP} 4\nEND\n",
            f"{FLAGS} {TP} 4".replace(" --", "\n--"),
            f'ARGS="{FLAGS}"\nMORE="{TP} 4"',
        ):
            with self.subTest(text):
                self.has(self.job(text)["parallel"], tp=4, dp=4)

    def test_an_unknown_value_gets_its_line_and_its_setting(self) -> None:
        for lines in (f"P=$(touch {self.folder}/ran; echo 2)", "P=$((2 * $UNSET))", "P=$1",
                      "P=1; if [ -f big ]; then P=2; fi", "for P in 1 2; do :; done"):
            with self.subTest(lines):
                text = f"#!/bin/bash\n{lines}\n{TRAIN} {PP} $P\n"
                self.refused(text, "[unresolved]", "job:2:", "--set job.parallel.pp=VALUE")
                self.has(self.job(text, "parallel.pp=2")["parallel"], pp=2, dp=8)
        self.assertFalse((self.folder / "ran").exists())

    def test_a_doubtful_flag_leaves_the_others_known(self) -> None:
        text = f'A="{TP} 4"\nif which x; then A="$A --sequence-parallel"; fi\n{TRAIN} $A'
        self.refused(text, "help: add --set job.parallel.sequence_parallel=VALUE\n")
        self.has(self.job(text, "parallel.sequence_parallel=true")["parallel"], tp=4)

    def test_what_is_left_out_is_named(self) -> None:
        self.assertEqual(self.warnings(f'{TRAIN} --lr $LR --seed 1 "$@"'), [])
        self.assertEqual(self.warnings(f"{TRAIN} \\\n --use-sharp"), [("not-modelled", 2)])
        self.assertEqual(self.warnings(f"{TRAIN} \\\n $EXTRA"), [("unresolved", 2)])
        self.assertEqual(self.warnings(f"\n\nsource sizes.sh\n{TRAIN}"), [("unresolved", 3)])

    def test_other_verbs_warn_too(self) -> None:
        for verb, *more in (("tune", "--top", "1"), ("sweep", "--vary", "job.batch.micro=1,2")):
            self.assertIn("use-sharp", self.run_on(f"{TRAIN} --use-sharp", *more, verb=verb)[2])

    def test_a_presets_shape_gives_the_vocabulary(self) -> None:
        text = ("--num-layers 28 --hidden-size 1024 --ffn-hidden-size 3072 --seq-length 1024 "
                "--num-attention-heads 16 --global-batch-size 16 --bf16")
        self.same_step(text, text, "model.vocab=151936")
        self.assertEqual(self.warnings(text), [("unresolved", 0)])

    def test_bad_files(self) -> None:
        self.refused(f"{TRAIN} \\\n {TP} two", "job:2:", "tensor-model-parallel-size")
        self.refused(TRAIN.replace("--vocab-size 4096", ""), "--set job.model.vocab=VALUE")
        self.refused("#!/bin/bash\npython train.py\n", "[wrong-file]")
        self.refused("A=x\n" + "A=$A$A\n" * 40 + TRAIN, "[over-limit]")
        self.refused(TITAN + 'x = "open\n', "[bad-syntax]", "job:10:")
        self.refused(TITAN.replace("0.6B", "tiny"), "job:3:", "--set job.model=VALUE")

    def test_limits(self) -> None:
        for text in (f"#!/bin/sh\n{TRAIN}", TRAIN, TITAN):
            self.refused(text + "\n" * (256 << 10), "limited to 256 KiB")
        for text in (TRAIN + " --a" * 2000, "vllm serve llama3-8b\n" * 2001):
            self.refused(text, "limit of 2000 settings")
        long = "x=1\n" + "x=$x$x\n" * 20
        for text in (f"f() {{\n{'x' * 99999}=1\n}}\n" + "f\n" * 50000,
                     f"{long}case $x in {'a|' * 50000}b) ;; esac\n"):
            self.refused(text + TRAIN, "too long, or nests too deeply")

    def test_uneven_pipelines(self) -> None:
        plain = json.dumps(PLAIN_MEGATRON)
        for flags, stages in (
            ("--decoder-first-pipeline-num-layers 3", [3, 5]),
            ("--pipeline-model-parallel-layout 'Et|(tt|)*2,t*3L'", [1, 2, 2, 3]),
            ("--account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split "
             "--num-layers-per-virtual-pipeline-stage 1", [0, 1, 1, 1, 1, 1, 1, 1, 1, 0]),
        ):
            with self.subTest(flags):
                self.same_step(f"{TRAIN} {TP} 2 {PP} 2 {flags}", plain, "parallel.dp=4",
                               "parallel.pp=2", f"parallel.stage_layers={stages}",
                               f"parallel.virtual_stages={len(stages) // 2}")

    def test_a_log_gives_the_scripts_step(self) -> None:
        values = dict(num_layers=8, hidden_size=1024, num_attention_heads=16, vocab_size=4096,
                      seq_length=1024, micro_batch_size=1, global_batch_size=32, bf16=True,
                      fp16=False, fp8=None, swiglu=False, world_size=16, cuda_graph_impl="none",
                      tensor_model_parallel_size=2, cp_comm_type=["p2p"], use_sharp=False,
                      recompute_granularity="selective", recompute_modules=["mlp", "layernorm"])
        log = "it's starting\n" + "".join(f"0:   {name} {'.' * (48 - len(name))} {value}\n"
                                          for name, value in values.items())
        self.same_step(log, json.dumps(PLAIN_MEGATRON), "recompute=[mlp, norms]")
        self.assertEqual(self.warnings(log), [])

    def test_torchtitan(self) -> None:
        text = TITAN + "data_parallel_replicate_degree = 2\ndata_parallel_shard_degree = 4\n"
        self.same_step(text, json.dumps({
            "model": "qwen3-0.6b", "framework": "fsdp",
            "parallel": {"dp": 8, "sharding": "full", "shard_group": 4},
            "batch": {"global": 32, "micro": 4, "sequence": 1024}}))
        (self.folder / "small.toml").write_text(TITAN)
        job = self.job("torchrun --standalone --nproc_per_node=8 -m torchtitan.train "
                       "--job.config_file small.toml --training.local-batch-size 8 "
                       "--parallelism.pipeline_parallel_degree 2 "
                       "--parallelism.pipeline_parallel_schedule Interleaved1F1B")
        self.has(job["parallel"], pp=2, dp=4, virtual_stages=2)
        self.assertEqual(job["batch"], {"global": 32, "micro": 1, "sequence": 1024})

    def test_a_replicas_batch_grows_with_the_cluster(self) -> None:
        self.has(self.job(TITAN)["batch"], **{"global": 4 * 16, "micro": 4})
        self.has(self.job(TITAN + "pipeline_parallel_degree = 2")["batch"], **{"global": 4 * 8})
        self.assertEqual(self.warnings(TITAN), [])

    def test_deepspeed(self) -> None:
        config: Json = {"train_batch_size": 48, "train_micro_batch_size_per_gpu": 2,
                        "gradient_accumulation_steps": 3, "fp16": {"enabled": True},
                        "zero_optimization": {"stage": 2, "offload_optimizer": {"device": "none"}}}
        self.refused(json.dumps(config), "--set job.model=VALUE")
        job = self.job(json.dumps(config), "model=gpt3-125m")
        self.has(job["parallel"], tp=1, pp=1, dp=8, sharding="gradients")
        self.has(job, precision="fp16")
        self.refused(json.dumps(config | {"train_micro_batch_size_per_gpu": "auto"}),
                     "--set job.batch.micro=VALUE")

    def test_a_page_has_nothing_else_of_a_script(self) -> None:
        text = f"export TOKEN=hush1\n{TRAIN} --wandb-key hush2 --deepspeed_config hush3 $X # hush4"
        status, page, _ = self.run_on(text, "-o", "html", "--no-advice")
        self.assertEqual(status, 0)
        self.assertIn("is not modelled", page)
        self.assertNotIn("hush", page)

    def test_the_tuned_configuration_reads_back(self) -> None:
        experts = ("--num-experts 8 --moe-layer-freq [0]+[1]*7 --multi-latent-attention --swiglu "
                   "--moe-token-dispatcher-type flex --expert-model-parallel-size 4")
        for form, text, kept in (
            ("megatron", TRAIN, "cp"),
            ("megatron", f"{TRAIN} {experts} --mtp-num-layers 1 {PP} 2", "cp,pp,ep"),
            ("torchtitan", TITAN + "data_parallel_shard_degree = 16\n", "cp"),
            ("torchtitan", TITAN + "data_parallel_shard_degree = 2\npipeline_parallel_degree = 8",
             "cp,pp"),
        ):
            with self.subTest(text):
                options = ("--to", form, "--keep", kept, "--top", "1")
                status, written, report = self.run_on(text, *options, verb="tune")
                self.assertEqual(status, 0, report)
                self.assertNotIn("not-written", report)
                ranked = self.run_on(text, *options[2:], "--json", verb="tune")[1]
                best = json.loads(ranked)["candidates"][0]
                self.assertAlmostEqual(self.job(written)["step_s"] / best["step_s"], 1, 6)

    def test_a_form_that_cannot_state_the_job(self) -> None:
        slow = json.dumps(PLAIN_MEGATRON | {"framework": {"matmul_share": 0.5}})
        self.assertIn("not-written", self.run_on(slow, "--to", "megatron", verb="tune")[2])
        self.assertIn("cannot-export", self.run_on(TRAIN, "--to", "torchtitan", verb="tune")[2])


if __name__ == "__main__":
    unittest.main()
