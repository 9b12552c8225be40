# ringlb configuration, whole only if its last line is "..."
---
max-flows: 5000
max-client-flows: 400
services:
  - name: '123'
    protocol: udp
    address: '[2001:db8::1]:*'
    mode: gue
    hash: source
    hash-key: '00112233445566778899aabbccddeeff'
    idle-timeout: 1h30m
    gue-port: 7000
    check: {type: udp, port: 53, interval: 1s500ms, timeout: 250ms, send: '\x00\xff it''s: #\r\n', expect: 'no'}
    backends:
      - {address: 10.1.0.2, weight: 0}
      - {address: '[fd00::2]', weight: 65535, backup: yes}
  - name: empty
    protocol: tcp
    address: 203.0.113.10:8000-8100
    vrf: red
    backends: []
  - name: web
    protocol: tcp
    address: 203.0.113.10:443
    mode: full-nat
    sources: 10.1.0.100,10.1.0.101
    when-all-down: reject
    slow-start: 30s
    firewall: new-flows
    on-down: reset
    failback: no
    check: {type: https, rise: 1, fall: 5, path: '/up?a=[1]&b={}', host: 'example.org:443', status: 204, verify: no, ca: '/etc/my ca.pem'}
    backends:
      - {address: 10.1.0.2:8443, weight: 2}
      - {address: 10.1.0.3:443}
...
