apiVersion: v1
kind: PersistentVolume
metadata: {name: csi}
spec:
  {capacity: {storage: 1Gi}, accessModes: [ReadWriteOncePod], persistentVolumeReclaimPolicy: Delete, storageClassName: fast, volumeMode: Block,
   volumeAttributesClassName: gold, mountOptions: [ro], claimRef: {namespace: shop, name: data},
   csi: {driver: csi.example.com, volumeHandle: v1, controllerPublishSecretRef: {name: a, namespace: s}, nodeStageSecretRef: {name: b, namespace: s},
         nodePublishSecretRef: {name: c, namespace: s}, controllerExpandSecretRef: {name: d, namespace: s}, nodeExpandSecretRef: {name: e, namespace: s}}}
status: {phase: Bound, lastPhaseTransitionTime: "2024-01-02T03:04:05Z"}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /mnt/a},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: host}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data, type: DirectoryOrCreate}, persistentVolumeReclaimPolicy: Recycle}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: nfs}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], nfs: {server: nas, path: /export}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: gce}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], gcePersistentDisk: {pdName: disk}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: aws}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], awsElasticBlockStore: {volumeID: vol-1}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: gluster}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], glusterfs: {endpoints: gluster, path: vol, endpointsNamespace: shop}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: rbd}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], rbd: {monitors: [mon], image: disk, secretRef: {name: keys}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: iscsi}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], iscsi: {targetPortal: san, iqn: "iqn.2001-04.com.example:disk", lun: 0,
  chapAuthDiscovery: true, secretRef: {name: chap}, initiatorName: eui.0123456789ABCDEF}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: cinder}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], cinder: {volumeID: v1, secretRef: {name: keys, namespace: shop}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: ceph}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], cephfs: {monitors: [mon]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: fc}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], fc: {targetWWNs: [500a0982991b8dc5], lun: 2}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: flocker}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], flocker: {datasetUUID: u1}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: flex}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], flexVolume: {driver: example.com/flex, options: {size: big}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: share}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], azureFile: {secretName: keys, shareName: share, secretNamespace: shop}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: vsphere}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], vsphereVolume: {volumePath: disk.vmdk}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: quobyte}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], quobyte: {registry: "a:7861", volume: data}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: azure}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], azureDisk: {diskName: disk, diskURI: "https://example.com/disk.vhd"}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: photon}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], photonPersistentDisk: {pdID: p1}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: portworx}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], portworxVolume: {volumeID: v1}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: scaleio}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], scaleIO: {gateway: gw, system: s1, volumeName: data, secretRef: {name: keys}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: storageos}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageos: {volumeName: data, volumeNamespace: shop, secretRef: {name: keys, namespace: shop}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bound}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}, storageClassName: fast, volumeName: pv1, volumeAttributesClassName: gold}
status:
  {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, allocatedResources: {storage: 2Gi}, allocatedResourceStatuses: {storage: NodeResizePending},
   currentVolumeAttributesClassName: silver, modifyVolumeStatus: {targetVolumeAttributesClassName: gold, status: Pending}, conditions: [{type: Resizing, status: "True"}],
   healthStatus: {healthConditions: [{status: Degraded, reason: SlowDisk, message: slow}], lastTransitionTime: "2024-01-02T03:04:05Z"}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: clone, annotations: {volume.beta.kubernetes.io/storage-class: fast}}
spec:
  {accessModes: [ReadOnlyMany, ReadWriteMany], resources: {requests: {storage: 1Gi}}, selector: {matchLabels: {disk: ssd}}, volumeMode: Block,
   dataSource: {kind: PersistentVolumeClaim, name: source}, dataSourceRef: {kind: PersistentVolumeClaim, name: source}}
status: {phase: Pending}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: restore}
spec:
  {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}},
   dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly, namespace: backups}}
