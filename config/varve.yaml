# One node that only this machine can reach. Every key is optional; docs/configuration.md describes them all.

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

# To let other machines in, or to replicate, start from replica.yaml.
