#!/usr/bin/env bash
# Starts ZooKeeper and two replicas on 127.0.0.1, shows a row crossing from one to the other, and serves until Ctrl-C.
set -euo pipefail
cd "$(dirname "$0")/.."

varve=${VARVE_BINARY:-build/varve}
data=${VARVE_DEMO_DATA:-demo-data}
read -r http1 http2 fetch1 fetch2 zookeeper_port <<< "${VARVE_DEMO_PORTS:-8123 8124 9009 9010 2181}"
started=()

fail() {
  echo "$*" >&2
  exit 1
}

is_listening() { (: < "/dev/tcp/127.0.0.1/$1") 2> /dev/null; }

require_free_ports() {
  local port
  for port in "$@"; do
    ! is_listening "$port" || fail "Port $port is already in use. Stop the program that has it, or choose other ports:
  VARVE_DEMO_PORTS='18123 18124 19009 19010 12181' ./run    (two for HTTP, two for fetches, one for ZooKeeper)"
  done
}

# start NAME PORT COMMAND...
start() {
  local name=$1 port=$2 log=$data/$1.log
  setpriv --pdeathsig TERM "${@:3}" >> "$log" 2>&1 &
  started=("$!" "${started[@]}")
  until is_listening "$port"; do
    kill -0 "$!" 2> /dev/null || fail "$name did not start. The end of $log:"$'\n'"$(tail -n 5 "$log")"
    sleep 0.1
  done
  echo "$name is on 127.0.0.1:$port, and logs to $log"
}

start_zookeeper() {
  cat > "$data/zoo.cfg" <<END
dataDir=$data/zookeeper
clientPortAddress=127.0.0.1
clientPort=$zookeeper_port
tickTime=1000
preAllocSize=4096
autopurge.purgeInterval=1
admin.enableServer=false
END
  start zookeeper "$zookeeper_port" java -Xmx512m -XX:+UseSerialGC -Dzookeeper.jmx.log4j.disable=true \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar \
    org.apache.zookeeper.server.ZooKeeperServerMain "$data/zoo.cfg"
}

# start_replica NAME HTTP_PORT FETCH_PORT
start_replica() {
  NODE=$1 DATA_DIR=$data/$1 HTTP_PORT=$2 FETCH_PORT=$3 ZOOKEEPER_PORT=$zookeeper_port CLUSTER_SECRET=$secret \
    start "$1" "$2" "$varve" server --config config/demo.yaml
}

# The replicas stop first, while ZooKeeper can still commit their last writes.
stop_all() {
  trap '' INT TERM HUP
  local pid
  for pid in "${started[@]}"; do
    kill "$pid" 2> /dev/null || true
    wait "$pid" || true
  done
  ((${#started[@]} == 0)) || echo "Stopped. The data stays in $data/ for the next ./run."
}

# show PORT SQL
show() {
  printf '\n$ curl 127.0.0.1:%s -d "%s"\n' "$1" "$2"
  curl --silent --show-error --fail-with-body --noproxy '*' "127.0.0.1:$1" -d "$2"
}

trap stop_all EXIT
trap 'exit 0' INT TERM HUP

require_free_ports "$http1" "$http2" "$fetch1" "$fetch2" "$zookeeper_port"
mkdir -p "$data"
secret=$(< /proc/sys/kernel/random/uuid)
start_zookeeper
start_replica server1 "$http1" "$fetch1"
start_replica server2 "$http2" "$fetch2"

show "$http1" "CREATE TABLE IF NOT EXISTS demo ON CLUSTER cluster_1shards_1replicas (at DateTime, written_on String)
    ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/demo', '{replica}') ORDER BY at"
show "$http1" "INSERT INTO demo SELECT now(), hostName()"
show "$http2" "SYSTEM SYNC REPLICA demo"
show "$http2" "SELECT at, written_on, hostName() AS read_on FROM demo ORDER BY at FORMAT PrettyCompact"

printf '\nServing on http://127.0.0.1:%s and http://127.0.0.1:%s. Ctrl-C stops everything.\n' "$http1" "$http2"
# Until both replicas are gone, so that one may be killed to watch the other carry on.
wait "${started[@]:0:2}"
