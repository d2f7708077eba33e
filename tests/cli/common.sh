# shellcheck shell=bash
# Sourced by the tests of the binary, whose path is their first argument.
set -uo pipefail
binary=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
passed=0 failed=0

# holds DESCRIPTION COMMAND...
holds() {
    local description=$1
    shift
    if "$@"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL: $description"
    fi
}

# gives STATUS TEXT ARGUMENT...: railspine exits so, and says TEXT on stdout (on stderr, for an error).
gives() {
    local status=$1 text=$2 stream=out
    shift 2
    "$binary" "$@" >"$scratch/out" 2>"$scratch/err"
    holds "$* exits $status" test "$?" -eq "$status"
    if [ "$status" -ge 2 ]; then
        stream=err
        holds "$* prints no result" test ! -s "$scratch/out"
    fi
    holds "$* says $text, in: $(head -c 600 "$scratch/$stream")" grep -qF -- "$text" "$scratch/$stream"
}

finish() {
    echo "$passed passed, $failed failed"
    [ "$failed" -eq 0 ]
}
