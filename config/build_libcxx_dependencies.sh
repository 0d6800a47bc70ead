#!/usr/bin/env bash
# Another name for: build_dependencies.sh libcxx PREFIX
exec bash "$(dirname "${BASH_SOURCE[0]}")/build_dependencies.sh" libcxx "$@"
