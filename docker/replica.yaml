# Both replicas of compose.yaml.
node: ${VARVE_NODE}
data_dir: ${VARVE_DATA_DIR:-/var/lib/varve}
timezone: UTC
listen: ${VARVE_LISTEN:-0.0.0.0}
http_port: ${VARVE_HTTP_PORT:-8123}
fetch_port: ${VARVE_FETCH_PORT:-9009}
cluster_secret: ${VARVE_CLUSTER_SECRET}
users:
  default:
    password: ${VARVE_PASSWORD}
zookeeper:
  hosts: ["${VARVE_ZOOKEEPER:-zookeeper:2181}"]
macros:
  shard: "01"
  replica: ${VARVE_NODE}
clusters:
  cluster_1shards_1replicas:
    shards:
      - replicas: [server1, server2]
