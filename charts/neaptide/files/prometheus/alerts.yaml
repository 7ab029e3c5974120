# Alert rules for Neaptide. Without the chart, load this file as it is and call the scrape job "neaptide".
# Replicas may report the same version, so every rule folds them into one.
groups:
  - name: neaptide-scaler
    rules:
      - alert: NeaptideDown
        expr: absent(up{job="neaptide"} == 1)
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: No replica of Neaptide is up. Running workers keep their pods, but sleeping ones cannot wake.
          runbook: Read the events and logs of Neaptide's pods. If they are healthy, check that Prometheus can reach their port 8080.

      - alert: NeaptideReplicaDown
        expr: up{job="neaptide"} == 0 and on (job) up{job="neaptide"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Neaptide's replica at {{ $labels.instance }} is down, while another still serves.
          runbook: Describe the pod. If it was OOMKilled, raise resources.limits.memory.

      - alert: NeaptideVersionUnanswered
        expr: min by (resource_namespace, worker_deployment) (neaptide_version_answered{job="neaptide"}) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: KEDA gets errors for a version of {{ $labels.worker_deployment }}, so that version can neither wake nor change its size.
          runbook: The KEDAScalerFailed events in namespace {{ $labels.resource_namespace }} give the error, and so does Explain.

      # A refused trigger has no version, so the rule above misses it.
      - alert: NeaptideTriggersRefused
        expr: |
          sum by (code) (rate(neaptide_grpc_calls_total{job="neaptide", method="GetMetrics",
            code=~"InvalidArgument|PermissionDenied|ResourceExhausted"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Neaptide refuses a trigger with {{ $labels.code }}, so its workers do not scale.
          runbook: Run "kubectl get events -A --field-selector reason=KEDAScalerFailed" to find the ScaledObject and the cause.

      - alert: NeaptideBacklogOld
        expr: max by (resource_namespace, scaled_object) (neaptide_version_backlog_age_seconds{job="neaptide"}) > 300
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The oldest task of {{ $labels.resource_namespace }}/{{ $labels.scaled_object }} has waited {{ $value | humanizeDuration }}.
          runbook: With no pods, describe the ScaledObject and check that KEDA can reach Neaptide. With pods, check that they poll, and raise maxReplicas.

      - alert: NeaptideSamplesStale
        expr: max by (job) (neaptide_version_sample_age_seconds{job="neaptide"}) > 120
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A backlog was last read {{ $value | humanizeDuration }} ago, so a wake may come late.
          runbook: If calls to Temporal succeed, the call budget is too small. Raise temporal.deploymentReads and temporal.queueReads.

      # TemporalRefused is left out: it includes "not found", the usual answer about a new build.
      - alert: NeaptideTemporalCallsFailing
        expr: |
          sum by (job) (rate(neaptide_temporal_calls_total{job="neaptide", result!~"OK|TemporalRefused|TemporalThrottling"}[5m]))
            / sum by (job) (rate(neaptide_temporal_calls_total{job="neaptide"}[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of the calls to Temporal fail.'
          runbook: The result label of neaptide_temporal_calls_total names the cause. For CallBudgetSpent, raise the limits under "temporal".

      - alert: NeaptideTemporalThrottling
        expr: |
          sum by (class) (rate(neaptide_temporal_calls_total{job="neaptide", result="TemporalThrottling"}[5m]))
            / sum by (class) (rate(neaptide_temporal_calls_total{job="neaptide"}[5m])) > 0.05
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Temporal throttles {{ $value | humanizePercentage }} of the {{ $labels.class }} calls.
          runbook: Other clients of the Temporal namespace share this limit. Lower the matching value under "temporal", or raise Temporal's limit.

  - name: neaptide-rollouts
    rules:
      - alert: NeaptideNoLeader
        expr: max by (job) (leader_election_master_status{job="neaptide"}) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica runs the rollout loop. Scaling goes on, but no build is promoted, rolled back or deleted.
          runbook: Look in the logs for errors about the Lease, and check that the pods can reach the API server.

      # The rollout loop keeps its versions sampled by itself, so they look healthy even if KEDA is gone.
      - alert: NeaptideNotCalled
        expr: |
          sum by (job) (rate(neaptide_grpc_calls_total{job="neaptide", method="GetMetrics"}[5m])) == 0
            and on (job) neaptide_version_answered{job="neaptide"}
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: KEDA does not call Neaptide, so no worker wakes or changes its size.
          runbook: Check that KEDA's operator runs. If it logs connection errors, check the values keda.namespace, keda.podLabels and tls.

      - alert: NeaptideRolloutDegraded
        expr: max by (resource_namespace, name, build_id, reason) (neaptide_rollout_degraded{job="neaptide"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Build {{ $labels.build_id }} of WorkerRollout {{ $labels.resource_namespace }}/{{ $labels.name }} has work that cannot run, for {{ $labels.reason }}.
          runbook: Run "neaptide explain -n {{ $labels.resource_namespace }} {{ $labels.name }}". It gives the cause, and what to do.

      - alert: NeaptideTriggerLeftOut
        expr: max by (resource_namespace, name) (neaptide_rollout_left_out_triggers{job="neaptide"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: KEDA cannot build one of the scaling.triggers of WorkerRollout {{ $labels.resource_namespace }}/{{ $labels.name }}, which scales without it.
          runbook: Run "neaptide status -n {{ $labels.resource_namespace }} {{ $labels.name }}". It names the trigger, with KEDA's error.

      # Whoever aborted or rolled back a build knows of it already.
      - alert: NeaptideRolloutStalled
        expr: max by (resource_namespace, name, reason) (neaptide_rollout_phase{job="neaptide", phase="Stalled", reason!~"Aborted|RolledBack"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: WorkerRollout {{ $labels.resource_namespace }}/{{ $labels.name }} has stalled with {{ $labels.reason }}.
          runbook: Run "kubectl -n {{ $labels.resource_namespace }} describe workerrollout {{ $labels.name }}". It needs a new spec or a retry.

      # The reasons left out are waits that somebody chose, or that have an alert of their own.
      - alert: NeaptideRolloutStuck
        expr: |
          max by (resource_namespace, name) (neaptide_rollout_phase{job="neaptide", phase="Reconciling",
            reason!~"Ramping|Paused|WaitingForPromotion|Deleting|ManagedElsewhere|ChangedByHand|Released"})
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: WorkerRollout {{ $labels.resource_namespace }}/{{ $labels.name }} has been waiting for 30 minutes.
          runbook: Run "kubectl -n {{ $labels.resource_namespace }} describe workerrollout {{ $labels.name }}". The Ready condition says for what.

      - alert: NeaptideRoutingHeld
        expr: max by (resource_namespace, name) (neaptide_rollout_routing_held{job="neaptide"}) == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Someone else controls the routing of WorkerRollout {{ $labels.resource_namespace }}/{{ $labels.name }}, so no new build gets traffic.
          runbook: Its RoutingHeld condition says who does, and how to hand the routing back.

      - alert: NeaptideCleanupBlocked
        expr: max by (resource_namespace, name) (neaptide_rollout_cleanup_blocked{job="neaptide"}) == 1
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: Temporal keeps an old version of WorkerRollout {{ $labels.resource_namespace }}/{{ $labels.name }}, which counts against its limit on versions.
          runbook: The CleanupBlocked condition gives the reason. Look for a worker of that build that still polls.

      - alert: NeaptideConnectionNotReady
        expr: max by (resource_namespace, name) (neaptide_connection_ready{job="neaptide"}) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: WorkerConnection {{ $labels.resource_namespace }}/{{ $labels.name }} does not reach Temporal.
          runbook: Run "kubectl -n {{ $labels.resource_namespace }} describe workerconnection {{ $labels.name }}". The Ready condition names the cause.
