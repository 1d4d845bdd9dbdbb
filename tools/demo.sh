#!/usr/bin/env bash
# Starts a cluster on 127.0.0.1, shows rows crossing from one node to another, and serves until Ctrl-C.
#
#   tools/demo.sh          ZooKeeper and two replicas
#   tools/demo.sh shards   three ZooKeepers, and two shards of two replicas
set -euo pipefail
cd "$(dirname "$0")/.."

varve=${VARVE_BINARY:-build/varve}
data=${VARVE_DEMO_DATA:-demo-data}
started=()

fail() {
  echo "$*" >&2
  exit 1
}

case ${1:-} in
  "")
    layout=replicas config=config/demo.yaml node_count=2 zookeeper_count=1 command=./run
    default_ports=(8123 8124 9009 9010 2181)
    port_uses="two for HTTP, two for fetches, one for ZooKeeper"
    ;;
  shards)
    layout=shards config=config/demo-shards.yaml node_count=4 zookeeper_count=3 command="./run shards"
    data=$data/shards
    default_ports=({8123..8126} {9009..9012} {2181..2183} {2888..2890} {3888..3890})
    port_uses="four for HTTP, four for fetches, nine for ZooKeeper"
    ;;
  *) fail "Usage: tools/demo.sh [shards]" ;;
esac

read -r -a ports <<< "${VARVE_DEMO_PORTS:-${default_ports[*]}}"
((${#ports[@]} == ${#default_ports[@]})) || fail "VARVE_DEMO_PORTS must list ${#default_ports[@]} ports: $port_uses."
http=("${ports[@]:0:node_count}")
fetch=("${ports[@]:node_count:node_count}")
zookeeper=("${ports[@]:2*node_count:zookeeper_count}")
ensemble=("${ports[@]:2*node_count+zookeeper_count}") # One for each member's followers, and then one for its votes.

is_listening() { (: < "/dev/tcp/127.0.0.1/$1") 2> /dev/null; }

zookeeper_serves() { (exec 3<> "/dev/tcp/127.0.0.1/$1" && echo srvr >&3 && timeout 2 grep -q Mode: <&3) 2> /dev/null; }

require_free_ports() {
  local port
  for port in "${ports[@]}"; do
    ! is_listening "$port" || fail "Port $port is already in use. Stop the program that has it, or choose other ports:
  VARVE_DEMO_PORTS='${default_ports[*]/#/1}' $command    ($port_uses)"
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

# zookeeper_config NAME PORT
zookeeper_config() {
  cat <<END
dataDir=$data/$1
clientPortAddress=127.0.0.1
clientPort=$2
tickTime=1000
initLimit=30
syncLimit=10
preAllocSize=4096
autopurge.purgeInterval=1
admin.enableServer=false
END
  local i
  for ((i = 0; i < ${#ensemble[@]} / 2; i++)); do
    echo "server.$((i + 1))=127.0.0.1:${ensemble[i]}:${ensemble[zookeeper_count + i]}"
  done
}

start_zookeepers() {
  local i name
  for i in "${!zookeeper[@]}"; do
    name=zookeeper
    ((zookeeper_count == 1)) || name+=$((i + 1))
    mkdir -p "$data/$name"
    echo $((i + 1)) > "$data/$name/myid"
    zookeeper_config "$name" "${zookeeper[i]}" > "$data/$name.cfg"
    start "$name" "${zookeeper[i]}" java -Xmx512m -XX:+UseSerialGC -Dzookeeper.jmx.log4j.disable=true \
      -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar \
      org.apache.zookeeper.server.quorum.QuorumPeerMain "$data/$name.cfg"
  done

  local port deadline=$((SECONDS + 120))
  for port in "${zookeeper[@]}"; do
    until zookeeper_serves "$port"; do
      ((SECONDS < deadline)) || fail "ZooKeeper does not serve on port $port. Its log is in $data/."
      sleep 0.1
    done
  done
}

start_nodes() {
  local i name secret
  secret=$(< /proc/sys/kernel/random/uuid)
  for i in "${!http[@]}"; do
    name=server$((i + 1))
    NODE=$name SHARD=0$((i / 2 + 1)) DATA_DIR=$data/$name HTTP_PORT=${http[i]} FETCH_PORT=${fetch[i]} \
      ZOOKEEPER_PORT=${zookeeper[0]} ZOOKEEPER_PORT_2=${zookeeper[1]:-} ZOOKEEPER_PORT_3=${zookeeper[2]:-} \
      CLUSTER_SECRET=$secret start "$name" "${http[i]}" "$varve" server --config "$config"
  done
}

# The nodes stop first, while ZooKeeper can still commit their last writes.
stop_all() {
  trap '' INT TERM HUP
  local pid
  for pid in "${started[@]}"; do
    kill "$pid" 2> /dev/null || true
    wait "$pid" || true
  done
  ((${#started[@]} == 0)) || echo "Stopped. The data stays in $data/ for the next $command."
}

# show PORT SQL
show() {
  printf '\n$ curl 127.0.0.1:%s -d "%s"\n' "$1" "$2"
  curl --silent --show-error --fail-with-body --noproxy '*' "127.0.0.1:$1" -d "$2"
}

show_replicas() {
  show "${http[0]}" "CREATE TABLE IF NOT EXISTS demo ON CLUSTER cluster_1shards_1replicas (at DateTime, written_on String)
    ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/demo', '{replica}') ORDER BY at"
  show "${http[0]}" "INSERT INTO demo SELECT now(), hostName()"
  show "${http[1]}" "SYSTEM SYNC REPLICA demo"
  show "${http[1]}" "SELECT at, written_on, hostName() AS read_on FROM demo ORDER BY at FORMAT PrettyCompact"
}

show_shards() {
  show "${http[0]}" "CREATE TABLE IF NOT EXISTS demo_local ON CLUSTER cluster_2shards_2replicas (id UInt64, at DateTime)
    ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/demo', '{replica}') ORDER BY id"
  show "${http[0]}" "CREATE TABLE IF NOT EXISTS demo ON CLUSTER cluster_2shards_2replicas AS demo_local
    ENGINE = Distributed(cluster_2shards_2replicas, default, demo_local, id)"
  show "${http[0]}" "INSERT INTO demo SELECT number, now() FROM numbers(1000)"
  show "${http[3]}" "SELECT _shard_num AS shard, count() AS rows FROM demo GROUP BY shard ORDER BY shard FORMAT PrettyCompact"
}

trap stop_all EXIT
trap 'exit 0' INT TERM HUP

require_free_ports
start_zookeepers
start_nodes
"show_$layout"

printf '\nServing on %s. The console is at /play. Ctrl-C stops everything.\n' "${http[*]/#/http://127.0.0.1:}"
# Until every node is gone, so that one may be killed to watch the others carry on.
wait "${started[@]:0:node_count}"
