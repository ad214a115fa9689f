#!/usr/bin/env bash
# Fails when a command's output differs from what it printed when this test was written.
# To accept a new output: bash {{ script }} --update
set -euo pipefail
export AUTOIMPROVE_SEED=0
expected={{ expected }}

pinned() {
  bash -o pipefail -c {{ command }}
}

if [ "${1:-}" = --update ]; then
  pinned > "$expected"
else
  pinned | diff -u "$expected" -
fi
