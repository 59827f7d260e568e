#!/bin/sh
# Gets a Redis or Valkey server, unless the bayesq in the environment $1 finds one that it can use.
set -eu
venv=$1
has() { command -v "$1" >/dev/null 2>&1; }
constant() { "$venv/bin/python" -c "from bayesq.protocol.connection import $1; print($1)"; }
stop_if_found() {
  if "$venv/bin/python" -c 'from bayesq.cli.local_server import find_binary; find_binary()' 2>/dev/null
  then exit 0; fi
}

stop_if_found
oldest=$(constant OLDEST_SERVER) supported=$(constant SUPPORTED_SERVERS)
if [ "$(id -u)" = 0 ]; then sudo=; else sudo=sudo; fi

with_conda() {
  "$1" create --yes --quiet --prefix "$PWD/.tools" --override-channels -c conda-forge "redis-server>=$oldest" &&
    ln -sf "$PWD/.tools/bin/redis-server" "$PWD/.tools/bin/redis-cli" "$venv/bin/"
}

# Asks first, since a package that is too old would start a system service for nothing.
with_apt() {
  $sudo apt-get update -qq || true
  for package in redis-server valkey-server; do
    major=$(LC_ALL=C apt-cache policy $package | sed -nE 's/^ *Candidate: ([0-9]+:)?([0-9]+).*/\2/p')
    if [ "${major:-0}" -ge "$oldest" ]; then
      $sudo apt-get install -y -qq $package
      return
    fi
  done
}

install_with() {
  case $1 in
    *mamba | conda) with_conda "$1" ;;
    brew) brew install redis ;;
    apt-get) with_apt ;;
    dnf)
      $sudo dnf install -y valkey || $sudo dnf install -y "redis >= $oldest" ||
        $sudo dnf module install -y "redis:$oldest" ;;
    pacman) $sudo pacman -S --noconfirm valkey ;;
    apk) $sudo apk add "redis>=$oldest" ;;
  esac
}

# conda-forge first: it needs no root, and starts no system service.
for tool in micromamba mamba conda brew apt-get dnf pacman apk; do
  if has $tool; then
    echo "bayesq needs $supported or newer, and found none: trying $tool." >&2
    install_with $tool || true
    stop_if_found
  fi
done

echo "No package manager here could install $supported or newer." >&2
echo "Put such a server on PATH, or install micromamba, which gets one without root. Then try again." >&2
exit 1
