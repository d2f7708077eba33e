#!/usr/bin/env bash
# shellcheck source=common.sh
source tests/cli/common.sh

gives 0 "What would help" simulate examples/superpod.yaml examples/llama3-70b.yaml
gives 0 "16,384 h100 GPUs" simulate examples/superpod-16k.yaml examples/llama3-405b.yaml --no-advice
holds "the largest example fits" test ! -s "$scratch/err"
gives 0 "gpu003:nic2" simulate examples/faulty.yaml examples/llama3-70b.yaml
gives 0 "left -> right" flows examples/dumbbell.yaml examples/flows.csv --paths

groups=(simulate examples/leaf-groups.yaml examples/llama3-70b-leaf-groups.yaml --no-advice)
gives 0 "leaf-spine" "${groups[@]}"
gives 0 "pipeline sends" "${groups[@]}" --set job.parallel.dp=2
holds "pipelines stay inside a leaf group" test "$(grep -c leaf-spine "$scratch/out")" -eq 0

unknown=(dgx-h100:4 --set cluster.fabric.kind=hierarchy)
gives 0 "With the best and worst assumed uplinks" simulate "${unknown[@]}" llama3-8b --no-advice
gives 0 "not known" inspect "${unknown[@]}"
gives 2 "no-cables" inspect "${unknown[@]}" --bom
gives 2 "no-cables" inspect "${unknown[@]}" --failures

gives 2 "does not go with --to kueue-policy" replay gb200-nvl72:72 examples/queue.csv --to kueue-policy -p gpu

# `explain` takes a cell's meaning from its column, so no row may lack a cell.
holds "the rows of each table of codes are whole" awk -F'|' \
    '!/^\|/ { cells = 0; next } cells && NF != cells { exit 1 } { cells = NF }' docs/codes.md

# Every command that the manual shows after a prompt must print what follows it.
for page in README.md docs/*.md; do
    while IFS= read -r line; do
        if [[ $line == '$ railspine '* || $line == '$ scripts/run '* ]]; then
            mapfile -t words < <(xargs printf '%s\n' <<<"$line") # by its quotes, as a shell would
            "$binary" "${words[@]:2}" >"$scratch/shown" 2>&1
            holds "$page runs: $line" test $? -ne 2
            showing=yes
        elif [[ $line == '```'* ]]; then
            showing=
        elif [[ -n ${showing:-} && -n $line && $line != ... ]]; then
            holds "$page shows: $line" grep -qxF -- "$line" "$scratch/shown"
        fi
    done <"$page"
done
finish
