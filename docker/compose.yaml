# ZooKeeper and two replicas. Only the HTTP ports are published, and only on loopback.
#
#   export VARVE_PASSWORD=$(openssl rand -hex 16) VARVE_CLUSTER_SECRET=$(openssl rand -hex 32)
#   docker compose -f docker/compose.yaml up --build
#   curl -u "default:$VARVE_PASSWORD" 127.0.0.1:8123 -d 'SELECT 1'
name: varve

x-replica: &replica
  build:
    context: ..
    dockerfile: docker/Dockerfile
  depends_on: [zookeeper]
  restart: unless-stopped
  stop_grace_period: 5m

x-secrets: &secrets
  VARVE_PASSWORD: ${VARVE_PASSWORD:?set it to the password of the user default}
  VARVE_CLUSTER_SECRET: ${VARVE_CLUSTER_SECRET:?set it to a long random word}

services:
  zookeeper:
    image: zookeeper:3.8
    restart: unless-stopped
    environment:
      ZOO_ADMINSERVER_ENABLED: "false"
      ZOO_AUTOPURGE_PURGEINTERVAL: "1"
    volumes:
      - zookeeper-data:/data
      - zookeeper-log:/datalog

  # A replica publishes its host name as its address, so that must be the name of its service.
  server1:
    <<: *replica
    hostname: server1
    environment:
      <<: *secrets
      VARVE_NODE: server1
    ports: ["127.0.0.1:8123:8123"]
    volumes:
      - ./replica.yaml:/etc/varve/varve.yaml:ro
      - server1:/var/lib/varve

  server2:
    <<: *replica
    hostname: server2
    environment:
      <<: *secrets
      VARVE_NODE: server2
    ports: ["127.0.0.1:8124:8123"]
    volumes:
      - ./replica.yaml:/etc/varve/varve.yaml:ro
      - server2:/var/lib/varve

volumes:
  zookeeper-data:
  zookeeper-log:
  server1:
  server2:
