# The four nodes of compose-shards.yaml.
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
  hosts:
    - ${VARVE_ZOOKEEPER_1:-zookeeper1:2181}
    - ${VARVE_ZOOKEEPER_2:-zookeeper2:2181}
    - ${VARVE_ZOOKEEPER_3:-zookeeper3:2181}
macros:
  shard: ${VARVE_SHARD}
  replica: ${VARVE_NODE}
clusters:
  cluster_2shards_2replicas:
    shards:
      - replicas: [server1, server2]
      - replicas: [server3, server4]
