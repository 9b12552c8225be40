# SPDX-License-Identifier: GPL-2.0
#
# For "promtool test rules". Gateway "bad" has each fault and "good" has none.
rule_files: [../../dist/examples/prometheus-alerts.yml]
evaluation_interval: 30s
tests:
  - interval: 1m
    input_series:
      - series: 'up{instance="bad", job="ringlb"}'
        values: 0x20
      - series: 'up{instance="good", job="ringlb"}'
        values: 1x20
      - series: 'ringlb_ready{instance="bad"}'
        values: 0x20
      - series: 'ringlb_ready{instance="good"}'
        values: 1 0 1x18
      - series: 'ringlb_service_all_down{instance="bad", service="web"}'
        values: 1x20
      - series: 'ringlb_service_all_down{instance="good", service="web"}'
        values: 0x20
      - series: 'ringlb_service_serving_backends{instance="bad", service="web"}'
        values: 0x20
      - series: 'ringlb_service_serving_backends{instance="good", service="web"}'
        values: 2x20
      - series: 'ringlb_backend_up{instance="bad", service="web", backend="10.1.0.2:80"}'
        values: 0x20
      - series: 'ringlb_backend_up{instance="good", service="web", backend="10.1.0.2:80"}'
        values: 1 0 0 1x17
      - series: 'ringlb_backend_draining{instance="bad", service="web", backend="10.1.0.2:80"}'
        values: 0x20
      - series: 'ringlb_backend_draining{instance="good", service="web", backend="10.1.0.2:80"}'
        values: 0x20
      - series: 'ringlb_backend_up{instance="bad", service="web", backend="10.1.0.3:80"}'
        values: 1 0 1 0 1 0 1x14
      - series: 'ringlb_backend_up{instance="good", service="web", backend="10.1.0.3:80"}'
        values: 0x20
      - series: 'ringlb_backend_draining{instance="bad", service="web", backend="10.1.0.3:80"}'
        values: 0x20
      - series: 'ringlb_backend_draining{instance="good", service="web", backend="10.1.0.3:80"}'
        values: 1x20
      - series: 'ringlb_probes_total{instance="bad", result="void"}'
        values: 0+9x20
      - series: 'ringlb_probes_total{instance="good", result="void"}'
        values: 0 5x19
      - series: 'ringlb_max_flows{instance="bad"}'
        values: 100x20
      - series: 'ringlb_max_flows{instance="good"}'
        values: 100x20
      - series: 'ringlb_flows{instance="bad", state="proven"}'
        values: 70x20
      - series: 'ringlb_flows{instance="good", state="proven"}'
        values: 30x20
      - series: 'ringlb_flows{instance="bad", state="active"}'
        values: 20x20
      - series: 'ringlb_flows{instance="good", state="closed"}'
        values: 70x20
      - series: 'ringlb_dropped_packets_total{instance="bad", reason="no-port"}'
        values: 0+9x20
      - series: 'ringlb_dropped_packets_total{instance="good", reason="no-port"}'
        values: 7x20
      - series: 'ringlb_dropped_packets_total{instance="good", reason="malformed"}'
        values: 0+9x20
      - series: 'ringlb_service_mapping_info{instance="bad", job="ringlb", service="web", fingerprint="a"}'
        values: 1x20
      - series: 'ringlb_service_mapping_info{instance="good", job="ringlb", service="web", fingerprint="b"}'
        values: 1x20
      - series: 'ringlb_service_mapping_info{instance="bad", job="ringlb", service="dns", fingerprint="c"}'
        values: 1x20
      - series: 'ringlb_service_mapping_info{instance="good", job="ringlb", service="dns", fingerprint="c"}'
        values: 1x20
      - series: 'ringlb_cluster_peer_up{instance="bad", peer="b"}'
        values: 0x20
      - series: 'ringlb_cluster_peer_up{instance="good", peer="b"}'
        values: 1x20
      - series: 'ringlb_cluster_peer_disagrees{instance="bad", peer="b", on="config"}'
        values: 1x20
      - series: 'ringlb_cluster_peer_disagrees{instance="good", peer="b", on="config"}'
        values: 0x20
      - series: 'ringlb_cluster_uninstalled{instance="bad"}'
        values: 3x20
      - series: 'ringlb_cluster_uninstalled{instance="good"}'
        values: 0x20
    alert_rule_test:
      - alertname: RinglbDaemonDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, job: ringlb}
            exp_annotations: {summary: "ringlbd on bad does not respond, so health checks may not be running"}
      - alertname: RinglbNotReady
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "bad is not ready; GET /ready returns the reason"}
      - alertname: RinglbAllBackendsDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, service: web}
            exp_annotations: {summary: "Every backend of web fails its check"}
      - alertname: RinglbServiceRefusing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, service: web}
            exp_annotations: {summary: "No backend of web receives new flows"}
      - alertname: RinglbBackendDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, service: web, backend: "10.1.0.2:80"}
            exp_annotations: {summary: "10.1.0.2:80 of web is down"}
      - alertname: RinglbBackendFlapping
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, service: web, backend: "10.1.0.3:80"}
            exp_annotations: {summary: "10.1.0.3:80 of web is flapping"}
      - alertname: RinglbCannotProbe
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, result: void}
            exp_annotations: {summary: "bad lacks the source ports, file descriptors or CPU time for its probes"}
      - alertname: RinglbTableNearlyFull
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "Established flows fill 90% of max-flows"}
      - alertname: RinglbDropping
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, reason: no-port}
            exp_annotations: {summary: "bad drops packets: no-port"}
      - alertname: RinglbGatewaysDisagree
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: ringlb, severity: warning, service: web}
            exp_annotations: {summary: "Gateways map web differently"}
      - alertname: RinglbPeerDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, peer: "b"}
            exp_annotations: {summary: "bad has no session with b"}
      - alertname: RinglbPeerDisagrees
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, peer: "b", "on": "config"}
            exp_annotations: {summary: "bad and b disagree on config"}
      - alertname: RinglbFlowsUninstalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad cannot install other gateways' flows"}
