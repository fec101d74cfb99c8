apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: cpu}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 5, targetCPUUtilizationPercentage: 70}
status: {currentReplicas: 2, desiredReplicas: 3, currentCPUUtilizationPercentage: 90}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: resources}
spec:
  scaleTargetRef: {apiVersion: v1, kind: ReplicationController, name: web}
  maxReplicas: 5
  metrics:
  - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
  - {type: ContainerResource, containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 60}}}
  - {type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 1k}}}
  behavior:
    scaleUp: {stabilizationWindowSeconds: 0, selectPolicy: Max, tolerance: 50m, policies: [{type: Percent, value: 100, periodSeconds: 15}]}
    scaleDown: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}
status: {desiredReplicas: 1, conditions: [{type: AbleToScale, status: "True", observedGeneration: 1}], currentMetrics: [{type: Resource, resource: {name: memory, current: {averageValue: 1Mi}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: queue}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: workers}
  minReplicas: 0
  maxReplicas: 9
  metrics:
  - {type: External, external: {metric: {name: depth, selector: {matchLabels: {queue: a}}}, target: {type: Value, value: 30}}}
  - {type: Object, object: {describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web}, metric: {name: rps}, target: {type: Value, value: 2k}}}
