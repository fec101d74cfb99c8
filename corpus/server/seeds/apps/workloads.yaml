apiVersion: apps/v1
kind: Deployment
metadata: {name: plain}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rolling, namespace: shop, annotations: {deprecated.deployment.rollback.to: "1"}}
spec:
  {replicas: 3, minReadySeconds: 10, progressDeadlineSeconds: 60, revisionHistoryLimit: 2,
   strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 50%}},
   selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: In, values: [front]}, {key: old, operator: DoesNotExist}]},
   template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: app, image: app}]}}}
status: {observedGeneration: 1, replicas: 3, updatedReplicas: 3, readyReplicas: 2, availableReplicas: 2, unavailableReplicas: 1, terminatingReplicas: 1, collisionCount: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreate}
spec:
  {strategy: {type: Recreate}, paused: true, selector: {matchLabels: {app: web}},
   template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: app, image: app}]}}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web}
spec:
  {replicas: 2, minReadySeconds: 1, selector: {matchLabels: {app: web}},
   template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: app, image: app}]}}}
status: {replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 2, availableReplicas: 1, terminatingReplicas: 0, observedGeneration: 1}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, annotations: {deprecated.daemonset.template.generation: "2"}}
spec:
  {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 10%}}, minReadySeconds: 1, revisionHistoryLimit: 3, selector: {matchLabels: {app: web}},
   template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: app, image: app}]}}}
status: {currentNumberScheduled: 2, desiredNumberScheduled: 2, numberReady: 1, numberAvailable: 1, numberUnavailable: 1, collisionCount: 1}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: plain}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  podManagementPolicy: Parallel
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1, maxUnavailable: 2}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]}}
status: {replicas: 3, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 1, availableReplicas: 2, observedGeneration: 1, collisionCount: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: on-delete}
spec:
  {updateStrategy: {type: OnDelete}, minReadySeconds: 5, revisionHistoryLimit: 2, selector: {matchLabels: {app: web}},
   template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: app, image: app}]}}}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: db-1}
revision: 1
data: {spec: {replicas: 1}}
