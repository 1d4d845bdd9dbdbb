# The four nodes of the cluster that `./run shards` starts. It sets the variables.
node: ${NODE}
data_dir: ${DATA_DIR}

# On loopback only this machine can connect, so the user `default` needs no password.
listen: 127.0.0.1
http_port: ${HTTP_PORT}
fetch_port: ${FETCH_PORT}
cluster_secret: ${CLUSTER_SECRET}

zookeeper:
  hosts: ["127.0.0.1:${ZOOKEEPER_PORT}", "127.0.0.1:${ZOOKEEPER_PORT_2}", "127.0.0.1:${ZOOKEEPER_PORT_3}"]

# Nodes with the same {shard} give a table the same path in ZooKeeper, and so are replicas of each other.
macros:
  shard: ${SHARD}
  replica: ${NODE}

# What ON CLUSTER and Distributed tables may name.
clusters:
  cluster_2shards_2replicas:
    shards:
      - replicas: [server1, server2]
      - replicas: [server3, server4]
