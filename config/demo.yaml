# Both replicas of the cluster that ./run starts. It sets the variables; the defaults are those of server1.
node: ${NODE:-server1}
data_dir: ${DATA_DIR:-demo-data/server1}

# On loopback only this machine can connect, so the user `default` needs no password.
listen: 127.0.0.1
http_port: ${HTTP_PORT:-8123}
fetch_port: ${FETCH_PORT:-9009}
cluster_secret: ${CLUSTER_SECRET}

zookeeper:
  hosts: ["127.0.0.1:${ZOOKEEPER_PORT:-2181}"]

# What {shard} and {replica} stand for in ReplicatedMergeTree's arguments.
macros:
  shard: "01"
  replica: ${NODE:-server1}

# What ON CLUSTER may name.
clusters:
  cluster_1shards_1replicas:
    shards:
      - replicas: [server1, server2]
