apiVersion: lifecycle.k8s.io/v1alpha1
kind: EvictionRequest
metadata: {name: web}
spec: {target: {pod: {name: web, uid: 5a1f0c3e-2b7d-4e69-8c14-9d3b6a7e0f52}}, requester: example.com/drain, intent: Eviction}
status: {observedGeneration: 1, conditions: [{type: TargetEvicted, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
---
apiVersion: lifecycle.k8s.io/v1alpha1
kind: Eviction
metadata: {name: started}
spec: {target: {pod: {name: web, uid: 5a1f0c3e-2b7d-4e69-8c14-9d3b6a7e0f52}}}
status:
  observedGeneration: 1
  requesters: [{name: example.com/drain, intent: Eviction}]
  targetResponders: [{name: example.com/move, priority: 2000, state: Active}, {name: example.com/stop, priority: 1000, state: Inactive}]
  responders: [{name: example.com/move, startTime: "2024-01-02T03:04:05Z", heartbeatTime: "2024-01-02T03:05:05Z", message: moving}, {name: example.com/stop}]
---
apiVersion: lifecycle.k8s.io/v1alpha1
kind: Eviction
metadata: {name: finished}
spec: {target: {pod: {name: web, uid: 5a1f0c3e-2b7d-4e69-8c14-9d3b6a7e0f52}}}
status:
  observedGeneration: 1
  conditions: [{type: TargetEvicted, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]
  requesters: [{name: example.com/drain, intent: Withdrawn}]
  targetResponders: [{name: example.com/move, priority: 2000, state: Completed}, {name: example.com/stop, priority: 1000, state: Inactive}]
  responders: [{name: example.com/move, startTime: "2024-01-02T03:04:05Z", heartbeatTime: "2024-01-02T03:05:05Z", completionTime: "2024-01-02T03:06:05Z"}, {name: example.com/stop}]
