apiVersion: v2
name: neaptide
description: Rolls out versioned Temporal workers, and lets every version sleep at zero pods
type: application
# make dist replaces both versions with the release's own.
version: 0.0.0-dev
appVersion: dev
# The pods use the sleep action of a preStop hook.
kubeVersion: ">=1.30.0-0"
keywords: [temporal, keda, autoscaling, scale-to-zero, rollout]
