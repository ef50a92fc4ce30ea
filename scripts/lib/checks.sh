# shellcheck shell=bash
# Sourced by the scripts that test, after jdk.sh.

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

expect() { # WHAT ACTUAL PATTERN
  [[ $2 =~ $3 ]] || die "$1: expected /$3/ but got: $2"
  echo "ok: $1"
}
