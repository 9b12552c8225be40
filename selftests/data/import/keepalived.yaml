# ringlb configuration, whole only if its last line is "..."
---
services:
  - name: tcp-2001_db8__10-443
    protocol: tcp
    address: '[2001:db8::10]:443'
    when-all-down: reject
    on-down: reset
    check: {type: https, port: 8443, interval: 1m, timeout: 5s, rise: 1, fall: 2, verify: no}
    backends:
      - {address: '[2001:db8:1::2]:443'}
  - name: tcp-2001_db8__f-443
    protocol: tcp
    address: '[2001:db8::f]:443'
    when-all-down: reject
    on-down: reset
    check: {type: https, port: 8443, interval: 1m, timeout: 5s, rise: 1, fall: 2, verify: no}
    backends:
      - {address: '[2001:db8:1::2]:443'}
  - name: tcp-203.0.113.10-80
    protocol: tcp
    address: 203.0.113.10:80
    when-all-down: reject
    on-down: reset
    check: {type: http, interval: 2s500ms, rise: 1, path: /healthz, host: www.example.org, status: 204, expect: 'all is well'}
    backends:
      - {address: 10.1.0.2:8080, weight: 3}
      - {address: 10.1.0.3:8080, weight: 3}
      - {address: 10.1.0.9:80, backup: yes}
  - name: tcp-203.0.113.20-25
    protocol: tcp
    address: 203.0.113.20:25
    mode: direct
    hash: source
    when-all-down: reject
    on-down: reset
    check: {type: tcp, port: 2525, interval: 1m, timeout: 5s, rise: 1, fall: 2}
    backends:
      - {address: 10.1.0.2:25, weight: 5}
      - {address: 10.1.0.3:25, weight: 2}
  - name: tcp-203.0.113.21-25
    protocol: tcp
    address: 203.0.113.21:25
    mode: direct
    hash: source
    when-all-down: reject
    on-down: reset
    check: {type: tcp, port: 2525, interval: 1m, timeout: 5s, rise: 1, fall: 2}
    backends:
      - {address: 10.1.0.2:25, weight: 5}
      - {address: 10.1.0.3:25, weight: 2}
  - name: tcp-203.0.113.24-587
    protocol: tcp
    address: 203.0.113.24:587
    mode: direct
    hash: source
    when-all-down: reject
    on-down: reset
    check: {type: tcp, port: 2525, interval: 1m, timeout: 5s, rise: 1, fall: 2}
    backends:
      - {address: 10.1.0.2:587, weight: 5}
      - {address: 10.1.0.3:587, weight: 2}
  - name: tcp-203.0.113.25-587
    protocol: tcp
    address: 203.0.113.25:587
    mode: direct
    hash: source
    when-all-down: reject
    on-down: reset
    check: {type: tcp, port: 2525, interval: 1m, timeout: 5s, rise: 1, fall: 2}
    backends:
      - {address: 10.1.0.2:587, weight: 5}
      - {address: 10.1.0.3:587, weight: 2}
  - name: udp-203.0.113.10-123
    protocol: udp
    address: 203.0.113.10:123
    hash: source
    when-all-down: reject
    on-down: reset
    check: {type: udp, interval: 1m, timeout: 5s, rise: 1, fall: 2, send: '\x1b\x00\x00', expect: '\x1c'}
    backends:
      - {address: 10.1.0.2:123}
  - name: udp-203.0.113.10-53
    protocol: udp
    address: 203.0.113.10:53
    mode: gue
    gue-port: 6081
    when-all-down: reject
    on-down: reset
    check: {type: udp, port: 53, interval: 1m, timeout: 5s, rise: 1, fall: 4, send: 'rl\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x07example\x03org\x00\x00\x01\x00\x01', expect: rl}
    backends:
      - {address: 10.1.0.2:53}
...
