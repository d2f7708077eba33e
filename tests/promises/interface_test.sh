#!/usr/bin/env bash
# The system's own Python, since another on the path would not see Debian's modules.
/usr/bin/python3 -c 'import jsonschema, yaml' || exit 77
exec /usr/bin/python3 -B tests/promises/promises.py "$1"
