# ringlb configuration, whole only if its last line is "..."
---
services:
  - name: tcp-2001_db8__10-25
    protocol: tcp
    address: '[2001:db8::10]:25'
    mode: ipip
    backends:
      - {address: '[2001:db8:1::2]:25', weight: 10}
      - {address: '[2001:db8:1::3]:25', weight: 5, backup: yes}
  - name: tcp-2001_db8__10-443
    protocol: tcp
    address: '[2001:db8::10]:443'
    mode: gue
    hash: source
    gue-port: 6081
    backends:
      - {address: 10.1.0.2:443}
      - {address: '[2001:db8:1::2]:443'}
  - name: tcp-203.0.113.10-80
    protocol: tcp
    address: 203.0.113.10:80
    backends:
      - {address: 10.1.0.2:8080, weight: 3}
      - {address: 10.1.0.3:80, weight: 0}
  - name: tcp-203.0.113.11-all
    protocol: tcp
    address: 203.0.113.11:*
    hash: source
    backends:
      - {address: 10.1.0.2}
      - {address: 10.1.0.3, weight: 2}
  - name: udp-203.0.113.10-53
    protocol: udp
    address: 203.0.113.10:53
    mode: direct
    backends:
      - {address: 10.1.0.2:53, weight: 0}
      - {address: 10.1.0.3:53}
...
