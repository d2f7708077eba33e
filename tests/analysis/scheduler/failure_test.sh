#!/usr/bin/env bash
# A scheduler that is absent, slow, failing or strange. The real ones cannot be made so at will.
source tests/cli/common.sh
cd "$scratch" || exit
mkdir bin
for tool in grep head sleep; do
    ln -s "$(command -v $tool)" bin/
done

# program NAME BODY
program() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}
only() { PATH=$scratch/bin "$@"; }

only gives 3 'sinfo' place dgx-h100:4 -N 2 --slurm
only gives 3 'kubectl' place dgx-h100:4 --kubernetes
program sinfo 'exec sleep 30'
only gives 3 'no answer in 1 s' place dgx-h100:4 -N 2 --slurm --timeout 1
program sinfo 'echo "Unable to contact slurm controller" >&2; exit 1'
only gives 3 'Unable to contact slurm controller' submit dgx-h100:4 -N 2 -- train.sh
program kubectl 'echo "<html>"'
only gives 3 'kubectl' place dgx-h100:4 --kubernetes

program sinfo 'printf "node0|idle*|p*\nnode1|idle|p*\nnode2|drain|p*\nnode3|idle|p*\n"'
program squeue 'true'
only gives 0 'node[1,3]' place dgx-h100:4 -N 2 --slurm
program sinfo 'printf "node0|idle|a\nnode1|idle|b\nnode2|idle|ab\ncpu|idle|a\ncpu|idle|b\n"'
only gives 0 'node[0-1]' place dgx-h100:4 -N 2 --slurm -p a,b
only gives 0 "1 of Slurm's nodes" place dgx-h100:4 -N 2 --slurm -p a,b --json
program sinfo 'echo "other|idle|p*"'
only gives 2 "none of Slurm's nodes" place dgx-h100:4 -N 1 --slurm --free node0 -x node1
program sinfo 'printf "node1|idle|p*\nnode3|idle|p*\n"'
program sbatch 'printf "%s\n" "$@" >arguments; exit 1'
only gives 3 'sbatch' submit dgx-h100:4 -N 2 -- "--job-name=\$(echo >ran); x" train.sh
holds "an argument arrives as it was typed" grep -qxF -- "--job-name=\$(echo >ran); x" arguments
holds "and no shell saw it" test ! -e ran
holds "no host file is left" test -z "$(find . -name 'railspine-hosts-*')"
program sinfo 'printf "node1|idle|p*\nnode2|idle|gpu\n"'
SBATCH_PARTITION=gpu only gives 0 node2 submit dgx-h100:4 -N 1 --dry-run -o html -- --export=HF_TOKEN=abc train.sh
holds "a page leaves out sbatch's arguments" test "$(grep -c HF_TOKEN out)" -eq 0
program sinfo 'printf "node1|idle|p*\nnode3|idle|p*\n"'
only gives 2 'cannot follow' submit dgx-h100:4 -N 2 -- --nodelist=node0 train.sh
only gives 2 'cannot follow' submit dgx-h100:4 -N 2 -- -J name -o arguments -N 4 train.sh
yes '#SBATCH -N 2' | head -n 100000 >long.sh
only gives 2 'limited to 1 MiB' submit dgx-h100:4 -N 2 -- long.sh
only gives 3 'sbatch' submit dgx-h100:4 -N 2 -- -H arguments -N 4

# In Slurm's order, the nodes that are best in ours are slower than those that Slurm would choose.
echo 'nodes: {type: dgx-h100, count: 16, names: "n[01-16]"}
fabric: {kind: fat-tree, leaf: {down: 32, up: 8}}' >cluster.yaml
echo 'model: llama3-8b
parallel: {tp: 8, dp: 3, pp: 2, order: [tp, cp, pp, dp]}
batch: {global: 12, micro: 1, sequence: 4096}' >job.yaml
program sinfo 'printf "n%02d|idle|p*\n" 2 3 5 6 9 10 13 15'
only gives 0 'n[02-03,05-06,09-10]' submit cluster.yaml job.yaml --dry-run --json -- --wrap=true
holds "so those are taken" grep -q '^  "policy": "slurm-tree"' out
only gives 0 '"policy": "best"' submit cluster.yaml job.yaml --dry-run --json -- '--wrap=echo RAILSPINE_NODES'

for format in slurm-tree slurm-yaml k8s-labels volcano; do
    gives 2 'name' export dgx-h100:2 --set 'cluster.nodes.names=a;b[1-2]' --to $format
done
finish
