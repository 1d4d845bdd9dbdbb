#!/usr/bin/env bash
# Makes a minimal Debian 12 in ROOT. What PACKAGE and ZooKeeper need is downloaded into it but not installed, so the
# test that installs them needs no network. Needs root.
set -euo pipefail
usage="Usage: tests/package/install.sh ROOT PACKAGE"
root=${1:?$usage}
package=${2:?$usage}

if [[ ! -d $root ]]; then
  echo "Installing a minimal Debian 12 into $root"
  rm -rf --one-file-system "$root.new"
  mkdir -p "$root.new"
  # What debootstrap mounts goes with this namespace, however it ends.
  unshare --mount debootstrap --variant=minbase bookworm "$root.new" > /dev/null
  mv "$root.new" "$root"
fi

cp /etc/resolv.conf "$root/etc/"
cp "$package" "$root/tmp/varve.deb"
trap 'rm "$root/tmp/varve.deb"' EXIT
chroot "$root" apt-get update -qq
chroot "$root" apt-get install -y -qq --download-only --no-install-recommends /tmp/varve.deb zookeeper
