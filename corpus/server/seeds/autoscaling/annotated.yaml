apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: annotated
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Object","object":{"target":{"kind":"Ingress","name":"web"},"metricName":"rps","targetValue":"1k"}}]'
    autoscaling.alpha.kubernetes.io/behavior: '{"scaleDown":{"policies":[{"type":"Pods","value":1,"periodSeconds":60}]}}'
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5}
