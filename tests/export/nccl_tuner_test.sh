#!/usr/bin/env bash
# shellcheck source=../cli/common.sh
source tests/cli/common.sh

gives 0 "allreduce,0," export dgx-h100:6 --to nccl-tuner
grep -v '^#' "$scratch/out" >"$scratch/rows"
words='^(allreduce|allgather|reducescatter|broadcast|reduce),[0-9]+,[0-9]+,(tree|ring|nvls|nvls_tree|pat|collnet_direct),(ll|ll128|simple),-1,[0-9]+,[0-9]+$'
holds "every row has only words that the plugin knows" test "$(grep -cvE "$words" "$scratch/rows")" -eq 0
# shellcheck disable=SC2016 # the fields are awk's
holds "the ranges of a collective and scale follow on from 0" \
    awk -F, '{ key = $1 FS $7 FS $8; if ($2 != (key in next_byte ? next_byte[key] : 0)) exit 1; next_byte[key] = $3 + 1 }' "$scratch/rows"
holds "the largest scale is there" grep -qE '^allreduce,0,[0-9]+,tree,ll,-1,6,48$' "$scratch/rows"
holds "one node ends with NVLS" grep -qE '^allreduce,[0-9]+,9223372036854775807,nvls,simple,-1,1,8$' "$scratch/rows"

gives 0 ",-1,2,144" export gb200:36 --to nccl-tuner
finish
