# shellcheck shell=bash
# Sourced by the project's scripts.

die() {
  echo "cellar: $*" >&2
  exit 1
}

# Reads the JDK's release file, which is much quicker than starting it.
is_jdk() { # HOME PROGRAM VERSION
  local release
  [[ -x $1/bin/$2 && -r $1/release ]] || return 1
  release=$(<"$1/release")
  [[ $release =~ JAVA_VERSION=\"([0-9]+) ]] && ((BASH_REMATCH[1] == $3))
}

# Exports JAVA_HOME: the first JDK 25 in JAVA_HOME, on the PATH, or in a usual install folder.
# Given "java", a runtime with no compiler will do. A second argument asks for another version.
find_jdk() {
  local program=${1:-javac} version=${2:-25} home found homes=("${JAVA_HOME:-}")
  if ! is_jdk "${JAVA_HOME:-}" "$program" "$version"; then
    while IFS= read -r found; do
      found=$(readlink -f "$found")
      homes+=("${found%/bin/*}")
    done < <(type -aP "$program")
    homes+=(/usr/lib/jvm/* /usr/java/* /opt/java/* /opt/jdk* ~/.sdkman/candidates/java/* ~/.jdks/*
      {,~}/Library/Java/JavaVirtualMachines/*/Contents/Home
      {/opt/homebrew,/usr/local}/opt/openjdk*/libexec/openjdk.jdk/Contents/Home)
  fi
  for home in "${homes[@]}"; do
    if is_jdk "$home" "$program" "$version"; then
      export JAVA_HOME=$home
      return
    fi
  done
  die "no JDK $version found: install one (such as Temurin $version), or point JAVA_HOME at it"
}

need_maven() {
  command -v mvn >/dev/null || die "no mvn on the PATH: install Apache Maven 3.8 or later"
}

# Whether a file that a build leaves is missing, or older than a source or pom under this folder.
is_stale() { # FILE
  [[ ! -f $1 || -n $(find . \( -path '*/src/*' -o -name pom.xml \) -newer "$1" -print -quit) ]]
}
