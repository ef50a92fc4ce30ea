# shellcheck shell=bash
# Finds and installs the programs that tests start. Source it after jdk.sh, with $root set.

PATH=$PATH:/usr/sbin:${root:?}/.tools/mysql/bin:$root/.tools/seaweedfs/bin

have_mariadb() {
  command -v mariadbd >/dev/null && command -v mariadb-install-db >/dev/null
}

# MariaDB installs a mysqld too.
have_mysql() {
  local program version
  while IFS= read -r program; do
    if version=$("$program" --version) && [[ $version != *MariaDB* ]]; then
      return 0
    fi
  done < <(type -aP mysqld)
  return 1
}

conda_program() {
  command -v micromamba || command -v conda
}

# usage: conda_install FOLDER PACKAGE. It goes into $root/.tools/FOLDER.
conda_install() {
  local conda
  conda=$(conda_program) || die "installing $2 takes micromamba or conda; neither is on the PATH"
  echo "Installing $2 into $root/.tools/$1" >&2
  "$conda" create -q -y -p "$root/.tools/$1" --override-channels -c conda-forge "$2" >&2
}

install_mysql() {
  conda_install mysql mysql-server=8.4
}

# Takes what to call it, and its Debian packages.
apt_install() {
  local name=$1 as_root=(env DEBIAN_FRONTEND=noninteractive)
  shift
  command -v apt-get >/dev/null || die "install $name, and put it on the PATH"
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  echo "Installing $name with apt-get" >&2
  "${as_root[@]}" apt-get -qq update >&2
  "${as_root[@]}" apt-get -qq install --no-install-recommends "$@" >&2
}

# The core packages are mariadb-server's programs without its service, so nothing is left running.
install_mariadb() {
  apt_install MariaDB mariadb-server-core mariadb-client-core
}

# The drill cuts its network with ip, sets its nodes' clocks with libfaketime, and compiles the
# library for its power cuts with gcc.
need_drill_tools() {
  command -v ip >/dev/null || apt_install iproute2 iproute2
  [[ -n $(find /usr/lib* -maxdepth 3 -name libfaketimeMT.so.1 -print -quit) ]] ||
    apt_install libfaketime libfaketime
  gcc -E -include stdio.h - </dev/null &>/dev/null || apt_install gcc gcc libc6-dev
}
