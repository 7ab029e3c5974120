scaledObject:
  metadata: {namespace: shop, name: mailer}
  spec:
    triggers: [{type: external-push, metadata: {connection: temporal, taskQueue: jobs}}]
  status:
    hpaName: keda-hpa-mailer
    lastActiveTime: "2026-03-01T11:35:00Z"
    conditions: [{type: Ready, status: "True"}, {type: Active, status: "False"}]
deployment: {metadata: {name: mailer}, spec: {replicas: 2}, status: {readyReplicas: 2}}
