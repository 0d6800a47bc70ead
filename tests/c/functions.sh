#!/usr/bin/env bash
# Prints the functions that the C header declares, sorted.
set -euo pipefail
cc -E -P -DTICKFERRY_API=EXPORTED "$(dirname "${BASH_SOURCE[0]}")/../../actors/c/include/tickferry/tickferry.h" | tr '\n' ' ' |
  grep -oE 'EXPORTED [^(]*' | grep -oE '[a-z_]+$' | sort
