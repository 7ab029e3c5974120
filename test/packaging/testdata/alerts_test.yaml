# Each case has a series that must fire and, where the rule draws a line, one that must not.
rule_files:
  - ../../../charts/neaptide/files/prometheus/alerts.yaml
evaluation_interval: 1m

tests:
  - name: down when every scrape fails
    interval: 1m
    input_series:
      - series: up{job="neaptide", instance="a"}
        values: 1x5 0x30
      - series: up{job="neaptide", instance="b"}
        values: 1x5 0x30
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideDown"})
        eval_time: 7m
        exp_samples: []
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideDown"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideReplicaDown"})
        eval_time: 30m
        exp_samples: []

  - name: down when the pods are gone
    interval: 1m
    input_series:
      - series: up{job="neaptide", instance="a"}
        values: 1x5 stale
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideDown"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]

  - name: one replica down is only a warning
    interval: 1m
    input_series:
      - series: up{job="neaptide", instance="a"}
        values: 1x30
      - series: up{job="neaptide", instance="b"}
        values: 0x30
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideDown"})
        eval_time: 20m
        exp_samples: []
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideReplicaDown"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertstate="firing", alertname="NeaptideReplicaDown"})
        eval_time: 20m
        exp_samples: [{labels: '{instance="b"}', value: 1}]

  - name: errors on either replica page once for a worker deployment
    interval: 1m
    input_series:
      - series: neaptide_version_answered{job="neaptide", instance="a", worker_deployment="orders", build_id="v1"}
        values: 0x10
      - series: neaptide_version_answered{job="neaptide", instance="a", worker_deployment="orders", build_id="v2"}
        values: 0x10
      - series: neaptide_version_answered{job="neaptide", instance="b", worker_deployment="orders", build_id="v1"}
        values: 1x10
      - series: neaptide_version_answered{job="neaptide", instance="a", worker_deployment="blip", build_id="v1"}
        values: 0x3 1x10
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideVersionUnanswered"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (worker_deployment) (ALERTS{alertstate="firing", alertname="NeaptideVersionUnanswered"})
        eval_time: 6m
        exp_samples: [{labels: '{worker_deployment="orders"}', value: 1}]

  - name: a backlog that nobody serves
    interval: 1m
    input_series:
      - series: neaptide_version_backlog_age_seconds{job="neaptide", instance="a", scaled_object="stranded"}
        values: 0+60x30
      - series: neaptide_version_backlog_age_seconds{job="neaptide", instance="b", scaled_object="stranded"}
        values: 0+60x30
      - series: neaptide_version_backlog_age_seconds{job="neaptide", instance="a", scaled_object="busy"}
        values: 200x30
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideBacklogOld"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (scaled_object) (ALERTS{alertstate="firing", alertname="NeaptideBacklogOld"})
        eval_time: 17m
        exp_samples: [{labels: '{scaled_object="stranded"}', value: 1}]

  - name: samples that grow old
    interval: 1m
    input_series:
      - series: neaptide_version_sample_age_seconds{job="neaptide"}
        values: 60x20 200x20
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideSamplesStale"})
        eval_time: 20m
        exp_samples: []
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideSamplesStale"})
        eval_time: 38m
        exp_samples: [{labels: '{}', value: 1}]

  - name: Temporal cannot be reached
    interval: 1m
    input_series:
      - series: neaptide_temporal_calls_total{job="neaptide", class="queue-read", result="OK"}
        values: 0+60x30
      - series: neaptide_temporal_calls_total{job="neaptide", class="queue-read", result="TemporalUnreachable"}
        values: 0+30x30
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideTemporalCallsFailing"})
        eval_time: 8m
        exp_samples: []
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideTemporalCallsFailing"})
        eval_time: 15m
        exp_samples: [{labels: '{}', value: 1}]

  - name: refusals and throttling are no outage
    interval: 1m
    input_series:
      - series: neaptide_temporal_calls_total{job="neaptide", class="queue-read", result="OK"}
        values: 0+600x30
      - series: neaptide_temporal_calls_total{job="neaptide", class="queue-read", result="TemporalThrottling"}
        values: 0+6x30
      - series: neaptide_temporal_calls_total{job="neaptide", class="deployment-read", result="TemporalRefused"}
        values: 0+600x30
      - series: neaptide_temporal_calls_total{job="neaptide", class="visibility", result="TemporalThrottling"}
        values: 0+600x30
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideTemporalCallsFailing"})
        eval_time: 20m
        exp_samples: []
      - expr: count by (class) (ALERTS{alertstate="firing", alertname="NeaptideTemporalThrottling"})
        eval_time: 20m
        exp_samples: [{labels: '{class="visibility"}', value: 1}]

  - name: a handover is quiet and a lost Lease is not
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="neaptide", instance="a"}
        values: 1x5 0x30
      - series: leader_election_master_status{job="neaptide", instance="b"}
        values: 0x7 1x7 0x20
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideNoLeader"})
        eval_time: 15m
        exp_samples: []
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideNoLeader"})
        eval_time: 22m
        exp_samples: [{labels: '{}', value: 1}]

  - name: a failed build but not an aborted one
    interval: 1m
    input_series:
      - series: neaptide_rollout_phase{job="neaptide", name="orders", phase="Stalled", reason="GateFailed"}
        values: 1x10
      - series: neaptide_rollout_phase{job="neaptide", name="mail", phase="Stalled", reason="Aborted"}
        values: 1x10
      - series: neaptide_rollout_phase{job="neaptide", name="fine", phase="Ready", reason="Live"}
        values: 1x10
    promql_expr_test:
      - expr: count by (name, reason) (ALERTS{alertstate="firing", alertname="NeaptideRolloutStalled"})
        eval_time: 6m
        exp_samples: [{labels: '{name="orders", reason="GateFailed"}', value: 1}]

  - name: a wait counts on while its reason changes
    interval: 1m
    input_series:
      - series: neaptide_rollout_phase{job="neaptide", name="orders", phase="Reconciling", reason="ConnectionNotFound"}
        values: 1x15 stale
      - series: neaptide_rollout_phase{job="neaptide", name="orders", phase="Reconciling", reason="TemporalUnreachable"}
        values: _x16 1x30
      - series: neaptide_rollout_phase{job="neaptide", name="slow", phase="Reconciling", reason="Ramping"}
        values: 1x40
      - series: neaptide_rollout_phase{job="neaptide", name="manual", phase="Reconciling", reason="WaitingForPromotion"}
        values: 1x40
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideRolloutStuck"})
        eval_time: 25m
        exp_samples: []
      - expr: count by (name) (ALERTS{alertstate="firing", alertname="NeaptideRolloutStuck"})
        eval_time: 32m
        exp_samples: [{labels: '{name="orders"}', value: 1}]

  - name: work that cannot run
    interval: 1m
    input_series:
      - series: neaptide_rollout_degraded{job="neaptide", name="bad", reason="PodsRefused"}
        values: 1x10
      - series: neaptide_rollout_degraded{job="neaptide", name="brief", reason="PodsRefused"}
        values: 1 stale
    promql_expr_test:
      - expr: count by (name, reason, severity) (ALERTS{alertstate="firing", alertname="NeaptideRolloutDegraded"})
        eval_time: 3m
        exp_samples: [{labels: '{name="bad", reason="PodsRefused", severity="critical"}', value: 1}]

  - name: a trigger that KEDA cannot build
    interval: 1m
    input_series:
      - series: neaptide_rollout_left_out_triggers{job="neaptide", name="bad"}
        values: 1x20
      - series: neaptide_rollout_left_out_triggers{job="neaptide", name="good"}
        values: 0x20
    promql_expr_test:
      - expr: count by (name) (ALERTS{alertstate="firing", alertname="NeaptideTriggerLeftOut"})
        eval_time: 16m
        exp_samples: [{labels: '{name="bad"}', value: 1}]

  - name: routing that is not handed back
    interval: 1m
    input_series:
      - series: neaptide_rollout_routing_held{job="neaptide", name="bad"}
        values: 1x70
      - series: neaptide_rollout_routing_held{job="neaptide", name="good"}
        values: 0x70
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideRoutingHeld"})
        eval_time: 50m
        exp_samples: []
      - expr: count by (name) (ALERTS{alertstate="firing", alertname="NeaptideRoutingHeld"})
        eval_time: 65m
        exp_samples: [{labels: '{name="bad"}', value: 1}]

  - name: a version that cannot be deleted
    interval: 1m
    input_series:
      - series: neaptide_rollout_cleanup_blocked{job="neaptide", name="bad"}
        values: 1x370
      - series: neaptide_rollout_cleanup_blocked{job="neaptide", name="good"}
        values: 0x370
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideCleanupBlocked"})
        eval_time: 5h
        exp_samples: []
      - expr: count by (name) (ALERTS{alertstate="firing", alertname="NeaptideCleanupBlocked"})
        eval_time: 365m
        exp_samples: [{labels: '{name="bad"}', value: 1}]

  - name: a broken connection
    interval: 1m
    input_series:
      - series: neaptide_connection_ready{job="neaptide", name="bad"}
        values: 0x20
      - series: neaptide_connection_ready{job="neaptide", name="good"}
        values: 1x20
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideConnectionNotReady"})
        eval_time: 8m
        exp_samples: []
      - expr: count by (name) (ALERTS{alertstate="firing", alertname="NeaptideConnectionNotReady"})
        eval_time: 12m
        exp_samples: [{labels: '{name="bad"}', value: 1}]

  - name: KEDA stops calling the one replica that it used
    interval: 1m
    input_series:
      - series: neaptide_grpc_calls_total{job="neaptide", instance="a", method="GetMetrics", code="OK"}
        values: 0+2x20 40x20
      - series: neaptide_grpc_calls_total{job="neaptide", instance="b", method="GetMetrics", code="OK"}
        values: 0x40
      - series: neaptide_version_answered{job="neaptide"}
        values: 1x40
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideNotCalled"})
        eval_time: 20m
        exp_samples: []
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideNotCalled"})
        eval_time: 32m
        exp_samples: [{labels: '{}', value: 1}]

  - name: an empty cluster needs no calls
    interval: 1m
    input_series:
      - series: neaptide_grpc_calls_total{job="neaptide", instance="a", method="GetMetrics", code="OK"}
        values: 0x40
    promql_expr_test:
      - expr: count (ALERTS{alertstate="firing", alertname="NeaptideNotCalled"})
        eval_time: 32m
        exp_samples: []

  - name: a trigger with a bad key
    interval: 1m
    input_series:
      - series: neaptide_grpc_calls_total{job="neaptide", instance="a", method="GetMetrics", code="InvalidArgument"}
        values: 0+2x30
      - series: neaptide_grpc_calls_total{job="neaptide", instance="a", method="GetMetrics", code="Unavailable"}
        values: 0+2x30
    promql_expr_test:
      - expr: count by (code) (ALERTS{alertstate="firing", alertname="NeaptideTriggersRefused"})
        eval_time: 20m
        exp_samples: [{labels: '{code="InvalidArgument"}', value: 1}]

  - name: the text names the subject
    interval: 1m
    input_series:
      - series: neaptide_version_backlog_age_seconds{job="neaptide", resource_namespace="shop", scaled_object="orders-v1"}
        values: 600x20
    alert_rule_test:
      - alertname: NeaptideBacklogOld
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, resource_namespace: shop, scaled_object: orders-v1}
            exp_annotations:
              summary: The oldest task of shop/orders-v1 has waited 10m 0s.
              runbook: With no pods, describe the ScaledObject and check that KEDA can reach Neaptide. With pods, check that they poll, and raise maxReplicas.
