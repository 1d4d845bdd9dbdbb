# One replica of a cluster on several machines. Only `node` and the macro `replica` differ between them.
# The systemd unit reads the two secrets from /etc/varve/secrets.env.

node: server1
data_dir: /var/lib/varve
timezone: UTC

# Beyond loopback, the server does not start without a cluster secret and a password for every user.
listen: 0.0.0.0
http_port: 8123
fetch_port: 9009
cluster_secret: ${VARVE_CLUSTER_SECRET}
users:
  default:
    password: ${VARVE_PASSWORD}
  # Add others on every node, each with a `password_hash` from `varve hash-password` and `rights: {shop: read}`.

# Without this, neither port is encrypted: keep them on a private network. docs/security.md has the details.
# tls:
#   certificate: /etc/varve/node.crt
#   key: /etc/varve/node.key
#   ca: /etc/varve/ca.crt

# The name or address under which the other nodes reach this one. The default is the host's name.
# advertise: 10.0.0.11

zookeeper:
  hosts: ["zk1:2181", "zk2:2181", "zk3:2181"]
  session_timeout_ms: 10000

# What {shard} and {replica} stand for in ReplicatedMergeTree's arguments.
macros:
  shard: "01"
  replica: server1

# What ON CLUSTER may name. Nodes are listed by name: each publishes its own address in ZooKeeper.
clusters:
  main:
    shards:
      - replicas: [server1, server2]
