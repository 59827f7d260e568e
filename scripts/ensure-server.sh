#!/bin/sh
# Gets a Redis or Valkey server unless one is on PATH or in the environment given as $1.
set -eu
venv=$1
has() { command -v "$1" >/dev/null 2>&1; }

if has redis-server || has valkey-server || [ -x "$venv/bin/redis-server" ]; then exit 0; fi

announce() { echo "No redis-server or valkey-server on PATH: installing one with $1." >&2; }
if [ "$(id -u)" = 0 ]; then sudo=; else sudo=sudo; fi

# conda-forge first: it needs no root, and starts no system service.
for conda in micromamba mamba conda; do
  if has $conda; then
    announce "$conda, from conda-forge, into .tools"
    if $conda create --yes --quiet --prefix "$PWD/.tools" --override-channels -c conda-forge 'redis-server>=7'; then
      ln -sf "$PWD/.tools/bin/redis-server" "$PWD/.tools/bin/redis-cli" "$venv/bin/"
      exit 0
    fi
  fi
done

if has brew; then announce Homebrew; brew install redis
elif has apt-get; then announce apt-get; $sudo apt-get update -qq && $sudo apt-get install -y -qq redis-server
elif has dnf; then announce dnf; $sudo dnf install -y valkey || $sudo dnf install -y redis
elif has pacman; then announce pacman; $sudo pacman -S --noconfirm valkey
elif has apk; then announce apk; $sudo apk add redis
else
  echo "Install Redis 7.0+ or Valkey 7.2+, so that its server is on PATH, and try again." >&2
  exit 1
fi
