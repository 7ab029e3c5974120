image:
  repository: example.com/greeter
  # Required. Give each build a tag of its own, and never push one again.
  tag: ""

temporal:
  address: temporal-frontend.temporal:7233
  namespace: default
  # A Secret with Temporal Cloud's API key, under the key api-key.
  apiKeySecret: ""

# The queues that the worker polls.
taskQueues: [greetings]
# The worker's variables. A change makes a new build.
config: {}
resources: {}

# These go into the WorkerRollout as they are.
sidecar: {enabled: true}
scaling: {}
rollout: {}
