#!/usr/bin/env bash
# shellcheck source=common.sh
source tests/cli/common.sh

# judged STATUS FILE INCLUDE
judged() {
    local root
    root=$(mktemp -d -p "$scratch")
    mkdir -p "$root/cli" "$root/include" "$root/src/base" "$root/$(dirname "$2")"
    echo "#include \"$3\"" >"$root/$2"
    scripts/check-layers "$root" >/dev/null 2>&1
    holds "$2 including $3 gives $1" test "$?" -eq "$1"
}

judged 0 src/route/a.c cluster/graph.h
judged 1 src/flow/a.c cluster/graph.h
judged 1 src/flow/a.c base/../cluster/graph.h
judged 1 cli/a.c base/arena.h
judged 1 src/extras/a.c base/arena.h
finish
