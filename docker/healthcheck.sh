#!/bin/sh
# Succeeds if the server in this container answers, with or without TLS.

# A certificate need not name the loopback address, and /ping is sent no secret.
answers() {
  curl --fail --silent --insecure --noproxy '*' --max-time 4 "$1://127.0.0.1:${VARVE_HTTP_PORT:-8123}/ping"
}

answers http || answers https || exit 1
