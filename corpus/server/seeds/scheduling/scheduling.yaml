apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: system-node-critical}
value: 2000001000
---
apiVersion: scheduling.k8s.io/v1alpha3
kind: Workload
metadata: {name: training}
spec:
  controllerRef: {apiGroup: batch, kind: Job, name: training}
  podGroupTemplates:
  - {name: workers, schedulingPolicy: {gang: {minCount: 4}}, schedulingConstraints: {topology: [{key: rack}]}, disruptionMode: {all: {}},
     priorityClassName: high, priority: 1000, preemptionPolicy: Never, resourceClaims: [{name: fabric, resourceClaimTemplateName: fabric}]}
  - {name: driver, schedulingPolicy: {basic: {}}, priorityClassName: high, priority: 1000, preemptionPolicy: Never}
---
apiVersion: scheduling.k8s.io/v1alpha3
kind: Workload
metadata: {name: nested}
spec:
  compositePodGroupTemplates:
  - name: all
    schedulingPolicy: {gang: {minGroupCount: 2}}
    podGroupTemplates: [{name: leader, schedulingPolicy: {gang: {minCount: 1}}}]
    compositePodGroupTemplates: [{name: replica, schedulingPolicy: {gang: {minGroupCount: 1}}, podGroupTemplates: [{name: workers, schedulingPolicy: {gang: {minCount: 2}}}]}]
---
apiVersion: scheduling.k8s.io/v1alpha3
kind: PodGroup
metadata: {name: workers}
spec:
  {workloadRef: {workloadName: training, templateName: workers}, schedulingPolicy: {gang: {minCount: 4}}, schedulingConstraints: {topology: [{key: rack}]},
   disruptionMode: {all: {}}, priorityClassName: high, priority: 1000, resourceClaims: [{name: fabric, resourceClaimTemplateName: fabric}, {name: disk, resourceClaimName: disk}]}
status: {conditions: [{type: Ready, status: "True", reason: Done, message: ok, observedGeneration: 1, lastTransitionTime: "2024-01-02T03:04:05Z"}], resourceClaimStatuses: [{name: fabric, resourceClaimName: fabric-x1}]}
---
apiVersion: scheduling.k8s.io/v1alpha3
kind: PodGroup
metadata: {name: child}
spec: {parentCompositePodGroupName: all, workloadRef: {workloadName: nested, templateName: leader}, schedulingPolicy: {basic: {}}}
---
apiVersion: scheduling.k8s.io/v1alpha3
kind: CompositePodGroup
metadata: {name: replica}
spec:
  {parentCompositePodGroupName: all, workloadRef: {workloadName: nested, templateName: replica}, schedulingPolicy: {gang: {minGroupCount: 2}},
   schedulingConstraints: {topology: [{key: zone}]}, disruptionMode: {all: {}}, priorityClassName: high, priority: 1000}
status: {conditions: [{type: Ready, status: "True", reason: Done, message: ok, observedGeneration: 1, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
