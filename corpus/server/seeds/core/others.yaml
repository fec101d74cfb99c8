apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {app: web}}
data: {color: blue, app.conf: "a=b"}
binaryData: {logo: AAEC}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: frozen, finalizers: [foregroundDeletion], deletionTimestamp: "2024-01-02T03:04:05Z", deletionGracePeriodSeconds: 0}
immutable: true
data: {color: blue}
binaryData: {logo: AAEC}
---
apiVersion: v1
kind: Secret
metadata: {name: keys}
immutable: true
data: {token: c2VjcmV0}
stringData: {plain: text}
---
apiVersion: v1
kind: Secret
metadata: {name: token, annotations: {kubernetes.io/service-account.name: web}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: Secret
metadata: {name: dockercfg}
type: kubernetes.io/dockercfg
data: {.dockercfg: e30=}
---
apiVersion: v1
kind: Secret
metadata: {name: dockerconfigjson}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: e30=}
---
apiVersion: v1
kind: Secret
metadata: {name: basic-auth}
type: kubernetes.io/basic-auth
data: {username: YQ==}
---
apiVersion: v1
kind: Secret
metadata: {name: ssh-auth}
type: kubernetes.io/ssh-auth
data: {ssh-privatekey: YQ==}
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
data: {tls.crt: YQ==, tls.key: Yg==}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
secrets: [{name: token}]
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: a}}
spec: {finalizers: [kubernetes, example.com/hold]}
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata: {name: leaving, deletionTimestamp: "2024-01-02T03:04:05Z"}
spec: {finalizers: [kubernetes]}
status: {phase: Terminating, conditions: [{type: NamespaceContentRemaining, status: "True"}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec:
  limits:
  - {type: Container, min: {cpu: 100m}, max: {cpu: 2, example.com/gpu: 1}, default: {cpu: 1}, defaultRequest: {cpu: 500m}, maxLimitRequestRatio: {cpu: 4}}
  - {type: Pod, max: {memory: 1Gi}, min: {memory: 1Mi}}
  - {type: PersistentVolumeClaim, max: {storage: 10Gi}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota}
spec: {hard: {pods: 10, requests.cpu: 4, count/jobs.batch: 5, requests.example.com/gpu: 2, services: 3}}
status: {hard: {pods: 10}, used: {pods: 1}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: scoped}
spec:
  hard: {pods: 10}
  scopes: [BestEffort, NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}, {scopeName: Terminating, operator: Exists}]}
---
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
spec:
  {podCIDR: 10.1.0.0/24, podCIDRs: [10.1.0.0/24, "fd01::/64"], providerID: "aws:///i-1", podPreemptionPolicy: {disableResizePreemption: [example.com/autoscaler]},
   taints: [{key: dedicated, value: db, effect: NoSchedule}, {key: dedicated, effect: NoExecute}]}
status:
  {capacity: {cpu: 4, pods: 110, hugepages-2Mi: 0}, allocatable: {cpu: 3, pods: 110}, addresses: [{type: InternalIP, address: 10.0.0.1}, {type: Hostname, address: n1}],
   conditions: [{type: Ready, status: "True"}], nodeInfo: {swap: {capacity: 1024}}, declaredFeatures: [Alpha, Beta/sub]}
---
apiVersion: v1
kind: Node
metadata:
  name: legacy
  annotations:
    scheduler.alpha.kubernetes.io/taints: '[{"key":"a","effect":"NoSchedule"}]'
    scheduler.alpha.kubernetes.io/preferAvoidPods: '{"preferAvoidPods":[{"podSignature":{"podController":{"kind":"ReplicaSet","name":"a","controller":true}}}]}'
spec: {externalID: i-1, configSource: {configMap: {namespace: kube-system, name: kubelet, kubeletConfigKey: config}}}
status:
  config: {active: {configMap: {namespace: kube-system, name: kubelet, kubeletConfigKey: config, uid: u1, resourceVersion: "7"}}}
---
apiVersion: v1
kind: Event
metadata: {name: web.1, namespace: shop}
involvedObject: {kind: Pod, namespace: shop, name: web}
reason: Pulled
message: done
type: Normal
count: 2
source: {component: kubelet}
firstTimestamp: "2024-01-02T03:04:05Z"
---
apiVersion: v1
kind: Event
metadata: {name: n1.1}
involvedObject: {kind: Node, name: n1}
eventTime: "2024-01-02T03:04:05.000001Z"
series: {count: 2, lastObservedTime: "2024-01-02T03:04:06.000000Z"}
reason: Rebooted
action: Reboot
reportingComponent: example.com/agent
reportingInstance: agent-1
---
apiVersion: v1
kind: PodTemplate
metadata: {name: web}
template: {metadata: {labels: {app: web}, annotations: {note: a}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: web}
spec: {replicas: 2, minReadySeconds: 5, selector: {app: web}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}}
status: {replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 2, availableReplicas: 1, observedGeneration: 1}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: defaulted}
spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}}
