# Three ZooKeepers, and two shards of two replicas. Only the HTTP ports are published, and only on loopback.
#
#   export VARVE_PASSWORD=$(openssl rand -hex 16) VARVE_CLUSTER_SECRET=$(openssl rand -hex 32)
#   docker compose -f docker/compose-shards.yaml up --build
#   curl -u "default:$VARVE_PASSWORD" 127.0.0.1:8123 -d 'SELECT * FROM system.clusters'
name: varve-shards

x-zookeeper: &zookeeper
  image: zookeeper:3.8
  restart: unless-stopped

x-ensemble: &ensemble
  ZOO_SERVERS: server.1=zookeeper1:2888:3888;2181 server.2=zookeeper2:2888:3888;2181 server.3=zookeeper3:2888:3888;2181
  ZOO_ADMINSERVER_ENABLED: "false"
  ZOO_AUTOPURGE_PURGEINTERVAL: "1"

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  depends_on: [zookeeper1, zookeeper2, zookeeper3]
  restart: unless-stopped
  stop_grace_period: 5m

x-secrets: &secrets
  VARVE_PASSWORD: ${VARVE_PASSWORD:?set it to the password of the user default}
  VARVE_CLUSTER_SECRET: ${VARVE_CLUSTER_SECRET:?set it to a long random word}

services:
  zookeeper1:
    <<: *zookeeper
    hostname: zookeeper1
    environment:
      <<: *ensemble
      ZOO_MY_ID: "1"
    volumes:
      - zookeeper1-data:/data
      - zookeeper1-log:/datalog

  zookeeper2:
    <<: *zookeeper
    hostname: zookeeper2
    environment:
      <<: *ensemble
      ZOO_MY_ID: "2"
    volumes:
      - zookeeper2-data:/data
      - zookeeper2-log:/datalog

  zookeeper3:
    <<: *zookeeper
    hostname: zookeeper3
    environment:
      <<: *ensemble
      ZOO_MY_ID: "3"
    volumes:
      - zookeeper3-data:/data
      - zookeeper3-log:/datalog

  # A node publishes its host name as its address, so that must be the name of its service.
  server1:
    <<: *node
    hostname: server1
    environment:
      <<: *secrets
      VARVE_NODE: server1
      VARVE_SHARD: "01"
    ports: ["127.0.0.1:8123:8123"]
    volumes:
      - ./shards.yaml:/etc/varve/varve.yaml:ro
      - server1:/var/lib/varve

  server2:
    <<: *node
    hostname: server2
    environment:
      <<: *secrets
      VARVE_NODE: server2
      VARVE_SHARD: "01"
    ports: ["127.0.0.1:8124:8123"]
    volumes:
      - ./shards.yaml:/etc/varve/varve.yaml:ro
      - server2:/var/lib/varve

  server3:
    <<: *node
    hostname: server3
    environment:
      <<: *secrets
      VARVE_NODE: server3
      VARVE_SHARD: "02"
    ports: ["127.0.0.1:8125:8123"]
    volumes:
      - ./shards.yaml:/etc/varve/varve.yaml:ro
      - server3:/var/lib/varve

  server4:
    <<: *node
    hostname: server4
    environment:
      <<: *secrets
      VARVE_NODE: server4
      VARVE_SHARD: "02"
    ports: ["127.0.0.1:8126:8123"]
    volumes:
      - ./shards.yaml:/etc/varve/varve.yaml:ro
      - server4:/var/lib/varve

volumes:
  zookeeper1-data:
  zookeeper1-log:
  zookeeper2-data:
  zookeeper2-log:
  zookeeper3-data:
  zookeeper3-log:
  server1:
  server2:
  server3:
  server4:
