#!/usr/bin/env bash
# Files that were copied out of a chat, or written in another language's habits.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

fenced() {
    { echo '```text' && cat "examples/$1" && echo '```'; } >"$scratch/$1"
    echo "$scratch/$1"
}

same() {
    "$binary" "${@:2}" "examples/$1" -o csv >"$scratch/clean" &&
        "$binary" "${@:2}" "$(fenced "$1")" -o csv | cmp -s - "$scratch/clean"
}

holds "a fenced cable list reads the same" same cables.csv inspect
holds "a fenced list of flows reads the same" same flows.csv flows examples/dumbbell.yaml
gives 2 "which are Markdown" inspect "$(fenced superpod.yaml)"
printf '{\n  // ours\n  "model": "llama3-8b"\n}\n' >"$scratch/job.json"
gives 2 "a comment starts with #" simulate dgx-h100:2 "$scratch/job.json"
finish
