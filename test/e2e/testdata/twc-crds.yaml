# Stand-ins for the resources of temporal-worker-controller, which take any content.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workerdeployments.temporal.io}
spec:
  group: temporal.io
  scope: Namespaced
  names: {kind: WorkerDeployment, plural: workerdeployments}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: connections.temporal.io}
spec:
  group: temporal.io
  scope: Namespaced
  names: {kind: Connection, plural: connections}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workerresourcetemplates.temporal.io}
spec:
  group: temporal.io
  scope: Namespaced
  names: {kind: WorkerResourceTemplate, plural: workerresourcetemplates}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
