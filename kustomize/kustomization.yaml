# List this folder under "components", so that generators, namePrefix and nameSuffix
# reach the names in WorkerRollouts and WorkerConnections. docs/tools.md has an example.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [references.yaml]
