#!/usr/bin/env bash
# Packs what `cmake --install` installs from BUILD_DIR into a Debian package in OUTPUT_DIR, and prints its path.
set -euo pipefail
usage="Usage: packaging/build_deb.sh BUILD_DIR OUTPUT_DIR"
build=$(realpath "${1:?$usage}")
output=$(realpath "${2:?$usage}")
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/varve
umask 022

# The packages of the libraries that the program and Arrow load, each from the first version that has what they use.
library_dependencies() (
  cd "$work"
  touch debian/control
  shopt -s nullglob
  dpkg-shlibdeps -O --warnings=0 --ignore-missing-info "$root/usr/bin/varve" "$root"/usr/lib/varve/* |
    sed 's/^shlibs:Depends=//'
)

DESTDIR=$root cmake --install "$build" --prefix /usr --strip > /dev/null
install -D -m 644 config/varve.yaml "$root/etc/varve/varve.yaml"
install -D -m 644 -t "$root/DEBIAN" packaging/deb/conffiles
install -m 755 -t "$root/DEBIAN" packaging/deb/{postinst,prerm,postrm}

read -r _ version _ <<< "$("$root/usr/bin/varve" --version)"
architecture=$(dpkg --print-architecture)
libraries=$(library_dependencies)
size=$(du --summarize --block-size=1K "$root" | cut -f 1)
sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$architecture/" -e "s/@LIBRARIES@/$libraries/" -e "s/@SIZE@/$size/" \
  packaging/deb/control > "$root/DEBIAN/control"
(cd "$root" && find usr -type f -exec md5sum {} + > DEBIAN/md5sums)

package=$output/varve_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zzstd -z6 --build "$root" "$package" > /dev/null
echo "$package"
