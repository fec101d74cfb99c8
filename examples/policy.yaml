# The overlay that the webhook enforces.
k8s.io/api/apps/v1.DeploymentSpec:
  replicas: ["+k8s:optional", "+k8s:maximum=50"]
