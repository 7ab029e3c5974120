# A rollout with generated config, under a prefix. Apply it with: kubectl apply -k examples/kustomize
components: [../../kustomize]
resources: [rollout.yaml]
namePrefix: staging-
configMapGenerator:
  - {name: settings, literals: [GREETING=Welcome]}
secretGenerator:
  - {name: database, literals: [PASSWORD=example]}
images:
  - {name: example.com/greeter, newTag: v2}
