# The image's own configuration: one node with no ZooKeeper.
data_dir: ${VARVE_DATA_DIR:-/var/lib/varve}
listen: ${VARVE_LISTEN:-0.0.0.0}
http_port: ${VARVE_HTTP_PORT:-8123}
cluster_secret: ${VARVE_CLUSTER_SECRET}
users:
  default:
    password: ${VARVE_PASSWORD}
