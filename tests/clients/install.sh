#!/usr/bin/env bash
# Usage: install.sh FOLDER. Fetches the Node, Java and Go clients into FOLDER, and builds the programs that test them.
set -euo pipefail
cd "$(dirname "$0")"
into=$1
mkdir -p "$into/node"

if ! cmp -s node/package.json "$into/node/installed.json"; then
  cp node/package.json "$into/node"
  npm install --prefix "$into/node" --silent --no-package-lock --ignore-scripts
  cp node/package.json "$into/node/installed.json"
fi

if ! cmp -s java/pom.xml "$into/java/pom.xml"; then
  rm -rf "$into/java"
  mvn --batch-mode --quiet --file java/pom.xml -Dinto="$into/java" validate
  cp java/pom.xml "$into/java"
fi
javac -d "$into/java/classes" java/Check.java

# Debian 12's Go is too old for the client, and too old to fetch a newer one.
PATH=$into/go/bin:$PATH
if [[ -z $(go env GOTOOLCHAIN 2> /dev/null) ]]; then
  command -v micromamba > /dev/null || { echo "There is no recent Go and no micromamba, so Go's test is skipped."; exit; }
  micromamba create --yes --quiet --prefix "$into/go" --channel conda-forge go-nocgo=1.26
fi
CGO_ENABLED=0 go build -C go -buildvcs=false -o "$into/go-check" .
