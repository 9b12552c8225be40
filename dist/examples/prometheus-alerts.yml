# SPDX-License-Identifier: GPL-2.0
#
# Alerts for Prometheus's rule_files. They expect a scrape job named "ringlb"
# whose targets all serve the same services.
groups:
  - name: ringlb
    rules:
      - alert: RinglbDaemonDown
        expr: up{job="ringlb"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "ringlbd on {{ $labels.instance }} does not respond, so health checks may not be running"

      - alert: RinglbNotReady
        expr: ringlb_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready; GET /ready returns the reason"

      - alert: RinglbAllBackendsDown
        expr: ringlb_service_all_down == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Every backend of {{ $labels.service }} fails its check"

      - alert: RinglbServiceRefusing
        expr: ringlb_service_serving_backends == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No backend of {{ $labels.service }} receives new flows"

      - alert: RinglbBackendDown
        expr: ringlb_backend_up == 0 and ringlb_backend_draining == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} of {{ $labels.service }} is down"

      - alert: RinglbBackendFlapping
        expr: changes(ringlb_backend_up[15m]) > 4
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} of {{ $labels.service }} is flapping"

      - alert: RinglbCannotProbe
        expr: rate(ringlb_probes_total{result="void"}[2m]) > 0 or ringlb_probes_queued > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lacks the source ports, file descriptors or CPU time for its probes"

      - alert: RinglbTableNearlyFull
        expr: sum without (state) (ringlb_flows{state=~"active|proven"}) / ringlb_max_flows > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Established flows fill {{ $value | humanizePercentage }} of max-flows"

      - alert: RinglbDropping
        expr: rate(ringlb_dropped_packets_total{reason=~"table-full|no-port|no-source|no-memory|no-route|not-on-link|translated"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops packets: {{ $labels.reason }}"

      - alert: RinglbGatewaysDisagree
        expr: count by (job, service) (count by (job, service, fingerprint) (ringlb_service_mapping_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Gateways map {{ $labels.service }} differently"

      - alert: RinglbPeerDown
        expr: ringlb_cluster_peer_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no session with {{ $labels.peer }}"

      - alert: RinglbPeerDisagrees
        expr: ringlb_cluster_peer_disagrees == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} and {{ $labels.peer }} disagree on {{ $labels.on }}"

      - alert: RinglbFlowsUninstalled
        expr: ringlb_cluster_uninstalled > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot install other gateways' flows"
