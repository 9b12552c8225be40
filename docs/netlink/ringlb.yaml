# SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note
#
# YNL specification of the generic netlink family of ringlb.ko.
# scripts/check-netlink-spec compares it with include/ringlb/netlink.h, and
# selftests/userspace/netlink_spec.sh compares it with the loaded module.

name: ringlb
protocol: genetlink-legacy
version: 1
uapi-header: ringlb/netlink.h
c-family-name: ringlb-genl-name
c-version-name: ringlb-genl-version
cmd-max-name: ringlb-cmd-max
cmd-cnt-name: --ringlb-cmd-max
kernel-policy: per-op

doc: |
  Configures the ringlb load balancer and reads its state.

  Every command needs CAP_NET_ADMIN in the initial user namespace, and acts on
  the socket's network namespace. A request with an unknown attribute fails;
  userspace must skip unknown attributes in replies. Every error has an extack
  message. Numbers are never reused, and enums grow only at their end.

  An address attribute is 4 bytes for IPv4 and 16 bytes for IPv6.

  The commands set, service-new, service-set, service-del, backend-new,
  backend-set and backend-del are changes. A change applies immediately unless
  it has the staged flag, which adds it to the socket's batch until commit,
  abort or close. Staged changes need no acknowledgment, because commit checks
  their count. They are validated against the configuration only by commit.

  An object that one transaction deletes and adds again keeps its flows,
  counters, drain flag, health and failed-over state. A service is identified by
  its protocol, VIP, ports and VRF, not by its name; a backend, by its address
  and port.

  A notification has the command number of the request with the same name:
  service-new-ntf is RINGLB_CMD_SERVICE_NEW.

definitions:
  - name: max-services
    type: const
    value: 65536
    doc: Maximum number of services in a network namespace.
  - name: max-service-backends
    type: const
    value: 16384
    doc: Maximum number of backends in a service.
  - name: max-backends
    type: const
    value: 262144
    doc: Maximum number of backends in a network namespace.
  - name: max-weight
    type: const
    value: 65535
    doc: Maximum value of the weight attribute.
  - name: max-sources
    type: const
    value: 16
    doc: Maximum number of addresses in the sources attribute.
  - name: max-flows
    type: const
    value: 67108864
    doc: Maximum value of the max-flows attribute.
  - name: max-idle-timeout
    type: const
    value: 604800
    doc: Maximum value of the idle-timeout attribute, in seconds.
  - name: max-slow-start
    type: const
    value: 3600
    doc: Maximum value of the slow-start attribute, in seconds.
  - name: max-ask-timeout
    type: const
    value: 10000
    doc: Maximum value of the ask-timeout attribute, in milliseconds.
  - name: max-check-len
    type: const
    value: 2048
    doc: Maximum length of the check attribute, in bytes.
  - name: max-staged-bytes
    type: const
    value: 268435456
    doc: Maximum size of a socket's staged changes, in bytes.
  - name: name-size
    type: const
    value: 64
    doc: Maximum size of the name attribute, including the NUL.
  - name: reason-size
    type: const
    value: 96
    doc: Maximum size of the reason attribute, including the NUL.
  - name: key-len
    type: const
    value: 16
    doc: Length of the hash-key attribute, in bytes.
  - name: default-key
    type: const
    value: ringlb mapping 1
    doc: Default of the hash-key attribute.
  - name: default-max-flows
    type: const
    value: 1048576
    doc: Default of the max-flows attribute.
  - name: default-tcp-timeout
    type: const
    value: 10800
    doc: Default idle-timeout of a TCP service, in seconds.
  - name: default-udp-timeout
    type: const
    value: 120
    doc: Default idle-timeout of a UDP service, in seconds.
  - name: default-gue-port
    type: const
    value: 6080
    doc: Default of the gue-port attribute.

  - name: mode
    type: enum
    doc: How packets are forwarded to a backend.
    entries:
      - name: nat
        doc: Destination NAT.
      - name: full-nat
        doc: Destination and source NAT.
      - name: direct
        doc: Direct server return, to a backend on the same link.
      - name: ipip
        doc: Direct server return, with IP-in-IP encapsulation.
      - name: gue
        doc: Direct server return, with Generic UDP Encapsulation.
  - name: hash
    type: enum
    doc: Which packet fields select the backend.
    entries:
      - name: flow
        doc: Each connection of a client is hashed separately.
      - name: source
        doc: Only the client's address is hashed.
  - name: when-all-down
    type: enum
    name-prefix: ringlb-all-down-
    doc: How a service handles new flows while none of its backends is up.
    entries:
      - name: serve
        doc: Select among the backends as if they were up.
      - name: reject
        doc: Reject the flow.
  - name: firewall
    type: enum
    doc: |
      Which of a flow's packets pass the netfilter chains after the raw table.
      Under XDP, the others skip the raw table too.
    entries:
      - name: all-packets
        doc: Every packet.
      - name: new-flows
        doc: Only the first packet.
  - name: on-down
    type: enum
    doc: What happens to a backend's connections when it is marked down.
    entries:
      - name: keep
        doc: A connection is reset only if it stalls.
      - name: reset
        doc: All connections are reset immediately.
  - name: health
    type: enum
    doc: The health check state of a backend.
    entries:
      - name: unchecked
        doc: No health check result. Treated as up.
      - name: up
        doc: The health check passes.
      - name: down
        doc: The health check fails.
      - name: pending
        doc: The first health check has not completed. Treated as down.
  - name: flow-state
    type: enum
    name-prefix: ringlb-flow-
    doc: The state of a flow, in the order of eviction from a full table.
    entries:
      - name: closed
        doc: The connection has ended.
      - name: opening
        doc: The handshake is incomplete.
      - name: active
        doc: Past the handshake, but the client's address could be spoofed.
      - name: proven
        doc: The client's address is verified. The flow is never evicted.
  - name: flow-flags
    type: flags
    name-prefix: ringlb-flow-f-
    doc: Flags of a flow.
    entries:
      - name: replied
        doc: The backend has replied.
      - name: client-fin
        doc: The client has sent a FIN.
      - name: backend-fin
        doc: The backend has sent a FIN.
      - name: copy
        doc: |
          The flow is a replica: flow-new installed it, and no client packet
          has passed the firewall since.

attribute-sets:
  - name: ringlb
    name-prefix: ringlb-a-
    enum-name: ringlb-attr
    attr-max-name: ringlb-a-max
    attr-cnt-name: --ringlb-a-max
    doc: The attributes of all messages.
    attributes:
      - name: pad
        type: pad
        doc: Aligns a u64 attribute.

      # Transactions
      - name: staged
        type: flag
        doc: Add the change to the socket's batch instead of applying it.
      - name: generation
        type: u32
        doc: |
          The configuration's version; never 0. It changes with each commit
          that changes anything other than health. A request that is not staged
          fails with ESTALE if the value is not the current one.
      - name: count
        type: u32
        doc: The number of staged changes, or of flows flushed or reset.
      - name: replace
        type: flag
        doc: Delete every service before applying the staged changes.

      # Service identity
      - name: name
        type: string
        checks:
          max-len: name-size - 1
        doc: |
          The name of a service: letters, digits and "_.-". Within drop, the
          name of a drop reason.
      - name: protocol
        type: u8
        doc: IPPROTO_TCP or IPPROTO_UDP.
      - name: vip
        type: binary
        display-hint: ipv6
        doc: The service's virtual IP address.
      - name: port
        type: u16
        byte-order: big-endian
        doc: |
          The service's port, or the first port of its range, from 1. In a
          flow, the port that the client sends to.
      - name: port-max
        type: u16
        byte-order: big-endian
        doc: The last port of the service's range. The default is port.
      - name: vrf
        type: string
        checks:
          max-len: 15
        doc: The name of the service's VRF device.

      # Service options
      - name: mode
        type: u8
        enum: mode
        doc: The forwarding mode of a service or a flow.
      - name: hash
        type: u8
        enum: hash
        doc: The packet fields that select the backend.
      - name: hash-key
        type: binary
        checks:
          exact-len: key-len
        doc: The SipHash key of the mapping from flows to backends.
      - name: idle-timeout
        type: u32
        checks:
          min: 1
          max: max-idle-timeout
        doc: Seconds without a packet after which an established flow expires.
      - name: gue-port
        type: u16
        byte-order: big-endian
        doc: The UDP destination port of GUE packets.
      - name: when-all-down
        type: u8
        enum: when-all-down
        doc: The handling of new flows while no backend is up.
      - name: slow-start
        type: u32
        checks:
          max: max-slow-start
        doc: Seconds until a backend has its full weight; 0 disables slow start.
      - name: sources
        type: nest
        nested-attributes: source-list
        doc: |
          The source addresses for full-nat. If the list is empty, the source
          address of the route to the backend is used.
      - name: check
        type: binary
        checks:
          max-len: max-check-len
        doc: The health check's settings, opaque to the kernel; empty for none.
      - name: all-down
        type: flag
        doc: The service has backends to serve it, but none of them is up.

      # Backends
      - name: backend
        type: binary
        display-hint: ipv6
        doc: The backend's address.
      - name: backend-port
        type: u16
        byte-order: big-endian
        doc: |
          The backend's port. The default is the service's port, and only the
          NAT modes allow a different one. In a service with a port range it is
          0, and the packet's destination port is kept.
      - name: weight
        type: u32
        checks:
          max: max-weight
        doc: The backend's relative share of new flows. The default is 1.
      - name: backup
        type: u8
        checks:
          max: 1
        doc: 1 if the backend is used only when no primary backend is available.
      - name: drain
        type: u8
        checks:
          max: 1
        doc: 1 if the backend keeps its flows but gets no new ones.
      - name: health
        type: u8
        enum: health
        doc: The backend's health. Ignored if the service has no check.
      - name: reason
        type: string
        checks:
          max-len: reason-size - 1
        doc: Why the backend is down. Set together with health.
      - name: ramp
        type: u8
        doc: The progress of slow start, from 1 to 100 percent.
      - name: ring-weight
        type: u32
        doc: The product of weight and ramp if the backend is on the ring, or 0.
      - name: flows
        type: u32
        doc: The number of the backend's flows that are not closed.
      - name: admitted
        type: u64
        doc: The total number of flows created for the backend.
      - name: packets
        type: u64
        doc: Packets forwarded to the backend. Within drop, packets dropped.
      - name: bytes
        type: u64
        doc: Bytes forwarded to the backend.
      - name: reply-packets
        type: u64
        doc: Packets forwarded from the backend to clients.
      - name: reply-bytes
        type: u64
        doc: Bytes forwarded from the backend to clients.

      # Flows
      - name: client
        type: binary
        display-hint: ipv6
        doc: The client's address.
      - name: client-port
        type: u16
        byte-order: big-endian
        doc: The client's port.
      - name: source
        type: binary
        display-hint: ipv6
        doc: The source address toward the backend, if it is not client.
      - name: source-port
        type: u16
        byte-order: big-endian
        doc: The source port toward the backend. The default is client-port.
      - name: flow-state
        type: u8
        enum: flow-state
        doc: The flow's state.
      - name: flow-flags
        type: u32
        enum: flow-flags
        doc: The flow's flags.
      - name: idle
        type: u32
        doc: Milliseconds since the flow's last packet, accurate to 1 second.
      - name: prefix-len
        type: u8
        doc: The number of leading bits of client that a flow must match.
      - name: shared
        type: flag
        doc: |
          Match only flows that need replication, because another gateway could
          not recompute them. Such a flow is past its handshake, not closed,
          not from the gateway itself and not a replica, and it either uses a
          NAT mode or is pinned to a backend that the ring no longer selects.
          A flow that becomes pinned causes no notification, so dump the flows
          after the ring changes.
      - name: choice
        type: nest
        nested-attributes: endpoint
        doc: The backend that the ring selects.
      - name: runner-up
        type: nest
        nested-attributes: endpoint
        doc: The backend that the ring would select if choice were removed.

      # The network namespace
      - name: mapping
        type: u32
        doc: The version of the mapping algorithm, RINGLB_MAPPING_VERSION.
      - name: max-flows
        type: u32
        checks:
          min: 1
          max: max-flows
        doc: The capacity of the flow table.
      - name: nr-services
        type: u32
        doc: The number of services.
      - name: nr-backends
        type: u32
        doc: The number of backends in the namespace or in a service.
      - name: flows-closed
        type: u32
        doc: The number of flows in the state closed.
      - name: flows-opening
        type: u32
        doc: The number of flows in the state opening.
      - name: flows-active
        type: u32
        doc: The number of flows in the state active.
      - name: flows-proven
        type: u32
        doc: The number of flows in the state proven.
      - name: evicted
        type: u64
        doc: The number of flows evicted to admit new flows.
      - name: untracked
        type: u64
        doc: The number of packets forwarded by the ring without a flow.
      - name: drop
        type: nest
        multi-attr: true
        nested-attributes: packet-counter
        doc: The counter of one drop reason. ringlb/drops.h lists the reasons.
      - name: checker
        type: flag
        doc: |
          The health checker role. While a socket has it, new backends of
          services with a check start as pending.
      - name: ask-timeout
        type: u32
        checks:
          max: max-ask-timeout
        doc: |
          The flow resolver role, and the milliseconds for which the module
          waits for a response to flow-miss-ntf.
      - name: dry-run
        type: flag
        doc: Validate the staged changes without applying them.
      - name: nr-namespaces
        type: u32
        doc: The number of network namespaces that have services.

      # More service options, and a service's state
      - name: firewall
        type: u8
        enum: firewall
        doc: The packets that pass the netfilter chains.
      - name: on-down
        type: u8
        enum: on-down
        doc: The handling of the connections of a backend that is marked down.
      - name: failback
        type: u8
        checks:
          max: 1
        doc: |
          1, the default, if new flows leave the backups when a primary backend
          is up again.
      - name: failed-over
        type: u8
        checks:
          max: 1
        doc: |
          State, not an option. 1 if failback is 0 and the backups took over
          from a backend that was down. They have priority until none of them
          is eligible, or until a request sets the attribute to 0.

      - name: reset
        type: flag
        doc: Reset the matching connections instead of removing their flows.
      - name: max-client-flows
        type: u32
        checks:
          max: max-flows
        doc: |
          The maximum number of flows of one client. With 0, the default, a
          client is limited only when flows or source ports are scarce.
      - name: xdp-result
        type: nest
        multi-attr: true
        nested-attributes: packet-counter
        doc: |
          The counter of one result of the XDP program. ringlb/xdp.h lists the
          results. Absent if the module was built without XDP.

  - name: endpoint
    subset-of: ringlb
    doc: The address and port of a backend.
    attributes:
      - name: backend
      - name: backend-port

  - name: packet-counter
    subset-of: ringlb
    doc: A drop reason or an XDP result, and its packet count.
    attributes:
      - name: pad
      - name: name
      - name: packets

  # Not a subset: YNL in Linux 6.12 ignores multi-attr in one.
  - name: source-list
    name-prefix: ringlb-a-
    enum-name: ringlb-attr
    doc: The source addresses of a service.
    attributes:
      - name: source
        value: 39
        type: binary
        multi-attr: true
        display-hint: ipv6
        doc: A source address for full-nat.

operations:
  # YNL allows an operation to be a request or a notification, but not both.
  # The directional model lets two operations have one command number.
  enum-model: directional
  name-prefix: ringlb-cmd-
  enum-name: ringlb-cmd
  list:
    - name: get
      doc: Get the namespace's settings and counters.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 1
        reply:
          value: 1
          attributes: [generation, mapping, max-flows, nr-services,
                       nr-backends, nr-namespaces, flows-closed, flows-opening,
                       flows-active, flows-proven, evicted, untracked, drop,
                       checker, ask-timeout, max-client-flows, xdp-result]

    - name: set
      doc: Set the namespace's limits. Requires max-flows or max-client-flows.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 2
          attributes: [staged, generation, max-flows, max-client-flows]

    - name: service-new
      doc: |
        Add a service. Requires name, protocol, vip and port; omitted options
        have their defaults. Fails with EEXIST if the name is in use, and with
        EADDRINUSE if the ports are.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 3
          attributes: [staged, generation, name, protocol, vip, port, port-max,
                       vrf, mode, hash, hash-key, idle-timeout, gue-port,
                       when-all-down, slow-start, sources, check, firewall,
                       on-down, failback, failed-over]

    - name: service-set
      doc: |
        Change options of a service. Requires name. Existing flows keep their
        backend and their mode.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 4
          attributes: [staged, generation, name, mode, hash, hash-key,
                       idle-timeout, gue-port, when-all-down, slow-start,
                       sources, check, firewall, on-down, failback, failed-over]

    - name: service-del
      doc: |
        Delete a service and its backends, and reset their connections. Requires
        name.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 5
          attributes: [staged, generation, name]

    - name: service-get
      doc: |
        Dump the service with the given name, or all services in order of name.
        Each service is followed by one message for each of its backends, in
        order of address, in the format of backend-new-ntf. NLM_F_DUMP_INTR
        means that the generation changed during the dump.
      attribute-set: ringlb
      flags: [admin-perm]
      dump:
        request:
          value: 6
          attributes: [name]
        reply:
          value: 3
          attributes: &service
            [name, protocol, vip, port, port-max, vrf, mode, hash, hash-key,
             idle-timeout, gue-port, when-all-down, slow-start, sources, check,
             firewall, on-down, failback, failed-over, generation, nr-backends,
             all-down]

    - name: backend-new
      doc: Add a backend to a service. Requires name and backend.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 7
          attributes: &backend-request
            [staged, generation, name, backend, backend-port, weight, backup,
             drain, health, reason]

    - name: backend-set
      doc: Change an existing backend. Requires name and backend.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 8
          attributes: *backend-request

    - name: backend-del
      doc: Delete a backend, and reset its connections. Requires name and backend.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 9
          attributes: [staged, generation, name, backend, backend-port]

    - name: commit
      doc: |
        Apply all of the socket's staged changes or none, and discard the batch
        in either case. Requires count, and fails with EBADMSG if count is not
        the number of staged changes. If a change is invalid, the extack cookie
        is its nlmsg_seq, as a u64.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 10
          attributes: [count, generation, replace, dry-run]

    - name: abort
      doc: Discard the socket's staged changes.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 11

    - name: lookup
      doc: |
        Get the backends that the ring selects for a client. Requires name,
        client and client-port; port defaults to the service's first port. The
        reply has backend, backend-port and flow-state if the flow exists and
        is not closed.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 12
          attributes: [name, client, client-port, port]
        reply:
          value: 12
          attributes: [choice, runner-up, backend, backend-port, flow-state]

    - name: flow-new
      doc: |
        Install a flow. Requires the flow's tuple (protocol, vip, port, client,
        client-port, and vrf if the service has one), backend, backend-port,
        mode and flow-state. The name attribute is ignored, so that a dumped
        flow can be sent back unchanged.

        If an equal flow exists, its idle time is lowered to idle. A different
        flow with the same tuple is replaced, unless it is past its handshake
        and has forwarded a client packet on this gateway (EEXIST). Fails with
        ENOENT if the service or backend does not exist, with EADDRINUSE if the
        source address and port are in use, and with ENOSPC if the table is
        full.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 13
          attributes: &flow
            [name, protocol, vip, port, vrf, client, client-port, backend,
             backend-port, mode, source, source-port, flow-state, flow-flags,
             idle]

    - name: flow-del
      doc: |
        Remove the flow with the given tuple, without a notification. Fails with
        EBUSY if the flow's idle time is less than idle.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 14
          attributes: [protocol, vip, port, vrf, client, client-port, idle]

    - name: flow-get
      doc: |
        Dump the flows that match all the given attributes. A flow that exists
        throughout the dump is reported exactly once.
      attribute-set: ringlb
      flags: [admin-perm]
      dump:
        request:
          value: 15
          attributes: [name, client, prefix-len, backend, backend-port, shared]
        reply:
          value: 13
          attributes: *flow

    - name: flow-flush
      doc: |
        Remove the flows that match all the given attributes. With reset, reset
        the open connections among them at both ends instead, and reschedule
        the flows that have no connection.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 16
          attributes: [name, client, prefix-len, backend, backend-port, reset]
        reply:
          value: 16
          attributes: [count]

    - name: flow-miss
      doc: |
        Respond to flow-miss-ntf that no gateway knows the flow with the given
        tuple. The flow then uses the backend that the ring selects.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 17
          attributes: [protocol, vip, port, vrf, client, client-port]

    - name: attach
      doc: |
        Give the socket a role until it closes: health checker (checker) or flow
        resolver (ask-timeout). Fails with EBUSY if another socket has the role.
        An ask-timeout of 0 releases the resolver role.
      attribute-set: ringlb
      flags: [admin-perm]
      do:
        request:
          value: 18
          attributes: [checker, ask-timeout]

    - name: service-new-ntf
      doc: A service was added.
      value: 3
      attribute-set: ringlb
      mcgrp: config
      event:
        attributes: *service

    - name: service-set-ntf
      doc: A service changed.
      value: 4
      attribute-set: ringlb
      mcgrp: config
      event:
        attributes: *service

    - name: service-del-ntf
      doc: A service was deleted.
      value: 5
      attribute-set: ringlb
      mcgrp: config
      event:
        attributes: *service

    - name: backend-new-ntf
      doc: |
        A backend was added. The counters, from flows to reply-bytes, are
        present only when the message is part of a service-get dump.
      value: 7
      attribute-set: ringlb
      mcgrp: config
      event:
        attributes: [name, backend, backend-port, weight, backup, drain, health,
                     reason, ramp, ring-weight, flows, admitted, packets, bytes,
                     reply-packets, reply-bytes]

    - name: backend-set-ntf
      doc: A backend changed.
      value: 8
      attribute-set: ringlb
      mcgrp: config
      event:
        attributes: &backend
          [name, backend, backend-port, weight, backup, drain, health, reason,
           ramp, ring-weight]

    - name: backend-del-ntf
      doc: A backend was deleted.
      value: 9
      attribute-set: ringlb
      mcgrp: config
      event:
        attributes: *backend

    - name: commit-ntf
      doc: Follows the service and backend notifications of one transaction.
      value: 10
      attribute-set: ringlb
      mcgrp: config
      event:
        attributes: [generation, max-flows]

    - name: flow-new-ntf
      doc: |
        A flow that needs replication (see shared) completed its handshake, or
        a replica forwarded its first client packet.
      value: 13
      attribute-set: ringlb
      mcgrp: flows
      event:
        attributes: *flow

    - name: flow-del-ntf
      doc: |
        A flow that needs replication closed, expired, or was evicted or
        flushed.
      value: 14
      attribute-set: ringlb
      mcgrp: flows
      event:
        attributes: *flow

    - name: flow-miss-ntf
      doc: |
        A TCP packet arrived in mid-connection for an unknown flow. The backend
        attribute is the ring's selection. The flow's packets are dropped until
        flow-new, flow-miss or the end of ask-timeout.
      value: 17
      attribute-set: ringlb
      mcgrp: flows
      event:
        attributes: *flow

mcast-groups:
  list:
    - name: config
      c-define-name: ringlb-mcgrp-config
      flags: [admin-perm]
    - name: flows
      c-define-name: ringlb-mcgrp-flows
      flags: [admin-perm]
