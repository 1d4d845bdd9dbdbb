#!/usr/bin/env bash
# Unpacks Apache Arrow's C++ libraries and headers into FOLDER, from Apache's own pyarrow wheel. Debian 12 has none.
set -euo pipefail
folder=${1:?Usage: tools/fetch_arrow.sh FOLDER}

# For x86-64 and for AArch64. cmake/arrow.cmake and tests/requirements.txt name the same version.
requirement='pyarrow==27.0.0
  --hash=sha256:0502f77ea3847a587be5733d53be2e6ddc5ebebea47e75bd0803b62fc2c0df94
  --hash=sha256:f31c4913cc787c483612727d6464d8925271902d5d54f508f05f04cb30d0b4a4'

mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work/venv"
echo "${requirement//$'\n'/}" > "$work/requirements.txt"
"$work/venv/bin/pip" install --quiet --no-deps --no-compile --require-hashes --requirement "$work/requirements.txt" \
  --only-binary :all: --python-version 3.11 --platform "manylinux_2_28_$(uname -m)" --target "$work/wheel"

mkdir "$work/arrow"
mv "$work"/wheel/pyarrow/{include,libarrow.so.*,libparquet.so.*} "$work"/wheel/pyarrow-*.dist-info/licenses "$work/arrow"
mv --no-target-directory "$work/arrow" "$folder"
