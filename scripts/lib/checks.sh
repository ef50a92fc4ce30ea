# shellcheck shell=bash
# Sourced by the scripts that test, after jdk.sh.

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

expect() { # WHAT ACTUAL PATTERN
  [[ $2 =~ $3 ]] || die "$1: expected /$3/ but got: $2"
  echo "ok: $1"
}

# Goes on in a copy of the sources, so that a build there disturbs none in the checkout.
enter_copy() {
  mkdir "$work/checkout"
  tar -c --exclude=.git --exclude=.tools --exclude=cellar-data --exclude=target . | tar -x -C "$work/checkout"
  cd "$work/checkout" || exit
}
