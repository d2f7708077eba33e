#!/usr/bin/env bash
# Against a real slurmctld, with 16 pretend nodes under four leaves.
source tests/scheduler/servers.sh
PATH=$PATH:/usr/sbin
needs slurmctld slurmd sbatch munged
isolate "$@"
source tests/cli/common.sh
trap 'stop_servers; rm -rf "$scratch"' EXIT
project=$PWD
cd "$scratch" || exit
export SLURM_CONF=$scratch/slurm.conf

cat >cluster.yaml <<EOF
nodes: {type: dgx-h100, count: 16, names: "n[01-16]"}
fabric: {kind: fat-tree, leaf: {down: 32, up: 8}}
EOF
cat >job.yaml <<EOF
model: llama3-8b
parallel: {tp: 8, dp: 2, pp: 2, order: [tp, cp, pp, dp]}
batch: {global: 16, micro: 1, sequence: 4096}
EOF
cat >slurm.conf <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.sock
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool/%n
SlurmctldPidFile=$scratch/ctld.pid
SlurmdPidFile=$scratch/spool/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
TopologyPlugin=topology/tree
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=n[01-16] NodeAddr=127.0.0.1 NodeHostname=localhost Port=[17001-17016] CPUs=8 Gres=gpu:4
GresTypes=gpu
PartitionName=p Nodes=ALL Default=YES State=UP
EOF
touch gpu{0..3}
echo "Name=gpu File=$scratch/gpu[0-3]" >gres.conf
"$binary" export cluster.yaml --to slurm-tree --out topology.conf

all_idle() { [ "$(sinfo --noheader --states=idle --format=%D)" = 16 ]; }
queue_is_empty() { [ -z "$(squeue --noheader)" ]; }
has_ended() { [ -z "$(squeue --noheader --jobs="$1")" ]; }
occupy() { salloc --quiet --no-shell --exclusive --nodelist="$1"; }
clear_queue() { scancel --quiet --me && soon queue_is_empty && soon all_idle; }
sorted() { scontrol show hostlistsorted "$1"; }

mkdir state spool
mungekey --create --keyfile=munge.key
serve munged --foreground --force --socket="$scratch/munge.sock" --key-file="$scratch/munge.key" \
    --pid-file="$scratch/munge.pid" --seed-file="$scratch/munge.seed" --origin=127.0.0.1
soon test -S munge.sock
serve slurmctld -D -c
for node in n{01..16}; do
    serve slurmd -D -N "$node"
done
soon all_idle || { tail -n 30 servers.log; exit 1; }
holds "Slurm takes the topology" grep -q 'leaf3 .*Nodes=n\[13-16\]' <(scontrol show topology)

for busy in 'n[01-03,05-06,09]' 'n[02,05,07-08,10-11,16]' 'n[01,04,06,12-15]'; do
    occupy "$busy"
    for count in {1..9}; do
        same "slurm-tree, $count nodes beside $busy" \
            "$(sorted "$("$binary" place cluster.yaml -N "$count" --slurm --policy slurm-tree -q)")" \
            "$(sbatch --test-only --exclusive -N "$count" --wrap=true 2>&1 | grep -o 'n[[0-9][^ ]*')"
    done
    clear_queue
done

# The stages' rings go under one leaf each, which is not the order of the names.
occupy 'n[01-02,05-06,09-16]'
cat >train.sh <<'EOF'
#!/bin/sh
srun sh -c 'echo "$SLURM_PROCID $SLURMD_NODENAME"' >ranks.part && sort -n ranks.part >ranks.new
mv ranks.new ranks
EOF
landed() { soon test -e ranks && cut -d' ' -f2 ranks | xargs && rm ranks; }
chosen=$("$binary" place cluster.yaml job.yaml --slurm -q)
holds "the order, $chosen, is not the sorted one" test "$chosen" != "$(sorted "$chosen")"
"$binary" submit cluster.yaml job.yaml -- train.sh >id 2>/dev/null
holds "submit prints a job id" grep -qx '[0-9]\+' id
same "ranks land in our order" "$(landed)" \
    "$(scontrol show hostnames "$chosen" | sed 'p;p;p;p;p;p;p' | xargs)"
soon has_ended "$(cat id)"

gives 1 '"no-room"' submit cluster.yaml -N 5 --json -- train.sh
clear_queue

occupy 'n[01-02,05-06,09-16]'
sed "2i '$binary' place cluster.yaml job.yaml --order --out hosts\nexport SLURM_HOSTFILE=hosts" \
    train.sh >ordered.sh
sbatch --quiet --exclusive -N 4 -n 32 ordered.sh
same "--order, inside an allocation" "$(landed)" "$(xargs <hosts)"
clear_queue

# Another job gets one of the nodes between the choice and the submission.
mkdir racing
cat >racing/sbatch <<EOF
#!/bin/sh
mkdir raced 2>/dev/null && env -u SLURM_HOSTFILE salloc --quiet --no-shell --exclusive --nodelist=n01
exec $(command -v sbatch) "\$@"
EOF
chmod +x racing/sbatch
PATH=$scratch/racing:$PATH gives 0 '"attempts": 2' submit cluster.yaml -N 4 --json -- train.sh
same "it runs under another leaf" "$(landed | xargs -n1 | uniq | xargs)" 'n05 n06 n07 n08'
same "the first try is not left pending" "$(squeue --noheader --states=PENDING | wc -l)" 0
clear_queue

gives 3 'nvalid' submit cluster.yaml -N 2 -- --time=never train.sh
holds "a refused job leaves nothing queued" queue_is_empty
gives 2 'no nodes in the partition absent' place cluster.yaml -N 2 --slurm -p absent

# A sweep as a job array. Its text would make files if a shell ran it, and one tp is invalid.
# shellcheck disable=SC2016
sweep=(sweep cluster.yaml job.yaml --vary 'job.name=$(touch ran),it'\''s `touch ran`'
    --vary 'job.parallel.tp=4,7,8' --scale weak --step-nodes 4 --max-nodes 8 -q)
"$binary" "${sweep[@]}" --slurm --tasks 5 --threads 2 --out sweep.sh
holds "the array ends well" sbatch --quiet --wait sweep.sh
same "each task ran on its own" "$(grep -l tokens/s slurm-*_*.out | wc -l)" 5
for format in csv json; do
    "$binary" "${sweep[@]}" --out "local.$format"
    holds "the tasks left every point" sh sweep.sh -q --out "merged.$format"
    holds "the merged $format is the local one" cmp "local.$format" "merged.$format"
done
holds "no text was run" test ! -e ran

# The acceptance plan, with a stand-in for nccl-tests.
# shellcheck source=../accept/stand_in_cluster.sh
source "$project/tests/accept/stand_in_cluster.sh"
"$binary" profile --plan --cluster ordered.yaml --out accept.sbatch -q
holds "the plan ends well" sbatch --quiet --wait accept.sbatch
accept=(profile acceptance-*/ --cluster ordered.yaml --accept 90%)
gives 1 "1 fails and 0 are untested" "${accept[@]}"
gives 1 "n03:nic2: slow in 16 runs, at 50% of the simulated rate" "${accept[@]}"
scontrol update nodename="$("$binary" "${accept[@]}" --no-headers -q)" state=drain reason=acceptance
same "its hostlist drains the node" "$(sinfo --noheader --states=drain --format=%N)" n03
finish
