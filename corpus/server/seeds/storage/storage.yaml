apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: csi.example.com
parameters: {type: ssd}
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}, {key: rack, values: [r1]}]}, {matchLabelExpressions: [{key: zone, values: [c]}]}]
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: gold}
driverName: csi.example.com
parameters: {iops: "4000"}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: csi.example.com}
spec:
  {attachRequired: false, podInfoOnMount: true, volumeLifecycleModes: [Persistent, Ephemeral], storageCapacity: true, fsGroupPolicy: File, seLinuxMount: true,
   tokenRequests: [{audience: vault, expirationSeconds: 3600}, {audience: ""}], serviceAccountTokenInSecrets: true, nodeAllocatableUpdatePeriodSeconds: 60, preventPodSchedulingIfMissing: true}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: plain.example.com}
spec: {}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: n1}
spec: {drivers: [{name: csi.example.com, nodeID: i-1, topologyKeys: [example.com/zone, rack], allocatable: {count: 16}}, {name: nfs.example.com, nodeID: n1}]}
status:
  storageHealth: [{name: csi.example.com, healthConditions: [{status: StorageDegraded, reason: SlowPath, message: slow, accessMode: ReadWriteOnce, volumeMode: Block, lastTransitionTime: "2024-01-02T03:04:05Z"}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: zone-a}
storageClassName: fast
nodeTopology: {matchLabels: {zone: a}}
capacity: 1Ti
maximumVolumeSize: 100Gi
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: csi-1}
spec: {attacher: csi.example.com, nodeName: n1, source: {persistentVolumeName: pv1}}
status: {attached: true, attachmentMetadata: {device: /dev/sdb}, attachError: {message: busy, errorCode: 8}, detachError: {message: busy}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: inline}
spec: {attacher: csi.example.com, nodeName: n1, source: {inlineVolumeSpec: {accessModes: [ReadWriteOnce], csi: {driver: csi.example.com, volumeHandle: v1}}}}
