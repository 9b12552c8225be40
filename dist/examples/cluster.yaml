# /etc/ringlb/cluster.yaml, the same on every gateway: ringlb-cluster.yaml(5).
# The shared key is in cluster.key, in the same directory.
gateways:
  - 10.1.0.101
  - 10.1.0.102
  - 10.1.0.103
  - 10.1.0.104
