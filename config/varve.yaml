# One node that only this machine can reach. Every key is optional; docs/configuration.md describes them all.
#
# `systemctl reload varve` applies changes to users, clusters, tls, allowed_hosts and log_level. The other keys need a
# restart. A value may name a variable of /etc/varve/secrets.env, which is read only at a start.

data_dir: /var/lib/varve
listen: 127.0.0.1
http_port: 8123

# The zone of DateTime columns that name none. The default is the host's.
# timezone: UTC

# Web pages that may call the server, and names under which a proxy reaches it.
# allowed_origins: ["https://grafana.example.com"]

# What all statements and merges may hold together. The default is 80% of the machine.
# max_server_memory: 16GiB

log_level: info
# log_format: json

# How much of system.query_log is kept.
# query_log: {max_bytes: 32MiB, max_days: 30}

# To let other machines in, set `listen` to 0.0.0.0. The server then starts only with a secret and with passwords.
# cluster_secret: ${VARVE_CLUSTER_SECRET}
# users:
#   default:
#     password: ${VARVE_PASSWORD}
#   analyst:
#     password_hash: ...   # What `varve hash-password` prints.
#     networks: [10.0.0.0/8]
#     rights: {shop: read}   # Or write, or admin. A user with no `rights` may do everything.

# The only MySQL servers that a database may follow. Without the key, any.
# allowed_hosts: ["mysql1.internal:3306"]

# To replicate, start from replica.yaml, which the package puts in /usr/share/doc/varve/config.
