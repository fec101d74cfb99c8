apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com}
spec: {selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}], config: [{opaque: {driver: gpu.example.com, parameters: {mode: shared}}}], extendedResourceName: example.com/gpu}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: exact}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu.example.com, count: 2, selectors: [{cel: {expression: "true"}}], capacity: {requests: {memory: 1Gi}},
                tolerations: [{key: example.com/hot, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 60}]}
    - {name: all, exactly: {deviceClassName: gpu.example.com, allocationMode: All, adminAccess: true}}
    constraints: [{requests: [gpu, all], matchAttribute: example.com/numa}, {distinctAttribute: example.com/slot}]
    config: [{requests: [gpu], opaque: {driver: gpu.example.com, parameters: {mode: shared}}}]
status:
  allocation:
    nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}
    devices:
      results:
      - {request: gpu, driver: gpu.example.com, pool: n1, device: gpu-0, shareID: 5a1f0c3e-2b7d-4e69-8c14-9d3b6a7e0f52, consumedCapacity: {memory: 1Gi}}
      - {request: all, driver: gpu.example.com, pool: n1/a, device: gpu-1, adminAccess: true, bindingConditions: [Attached], bindingFailureConditions: [Broken], skipNodeOperations: ["*"]}
      config: [{source: FromClaim, requests: [gpu], opaque: {driver: gpu.example.com, parameters: {mode: shared}}}]
  reservedFor: [{resource: pods, name: web, uid: u1}]
  devices:
  - {driver: gpu.example.com, pool: n1/a, device: gpu-1, data: {up: true}, networkData: {interfaceName: eth1, ips: [10.2.0.5/24, "fd02::5/64"], hardwareAddress: "02:00:00:00:00:01"},
     conditions: [{type: Ready, status: "True", reason: Done, message: ok, observedGeneration: 1, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
  - {driver: gpu.example.com, pool: n1, device: gpu-0, shareID: 5a1f0c3e-2b7d-4e69-8c14-9d3b6a7e0f52}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: choices}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - {name: big, deviceClassName: gpu.example.com, selectors: [{cel: {expression: "true"}}], tolerations: [{operator: Exists}], derivedAttributes: [{name: derived/numa, expression: "1"}]}
      - {name: small, deviceClassName: gpu.example.com, allocationMode: ExactCount, count: 2, capacity: {requests: {example.com/cores: 2}}}
    constraints: [{requests: [gpu/big], matchAttribute: derived/numa}]
status: {allocation: {devices: {results: [{request: gpu/big, driver: gpu.example.com, pool: n1, device: gpu-0, tolerations: [{operator: Exists}]}]}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec: {metadata: {labels: {use: gpu}, annotations: {note: a}}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1-gpus}
spec:
  driver: gpu.example.com
  nodeName: n1
  pool: {name: n1, generation: 1, resourceSliceCount: 2}
  devices:
  - name: gpu-0
    attributes: {model: {string: a100}, example.com/numa: {int: 0}, ecc: {bool: true}, firmware: {version: 1.2.3-rc.1}}
    capacity: {memory: {value: 80Gi}}
    taints: [{key: example.com/hot, value: "yes", effect: NoSchedule, timeAdded: "2024-01-02T03:04:05Z"}]
    consumesCounters: [{counterSet: board, counters: {memory: {value: 40Gi}}}]
  - {name: gpu-1, bindsToNode: true, bindingConditions: [Attached], bindingFailureConditions: [Broken]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: shared}
spec:
  driver: gpu.example.com
  allNodes: true
  pool: {name: fabric, resourceSliceCount: 1}
  devices:
  - name: nic
    allowMultipleAllocations: true
    capacity:
      bandwidth: {value: 10G, requestPolicy: {default: 2G, validRange: {min: 1G, max: 8G, step: 1G}}}
      queues: {value: 8, requestPolicy: {default: 2, validValues: [1, 2, 4]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: per-device}
spec:
  driver: gpu.example.com
  perDeviceNodeSelection: true
  skipNodeOperations: [NodePrepareResources, NodeUnprepareResources]
  pool: {name: rack, resourceSliceCount: 1}
  devices:
  - {name: a, nodeName: n1, attributes: {lanes: {ints: [1, 2]}, modes: {strings: [x]}, flags: {bools: [true]}, apis: {versions: [1.0.0]}}}
  - {name: b, nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [r1]}]}]}}
  - name: c
    allNodes: true
    capacity: {cores: {value: 8}}
    nodeAllocatableResources: {cpu: {mapping: {deviceMultiplier: 2}}, memory: {overhead: {perPod: 1Mi, perContainer: 1Mi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: partitions}
spec:
  driver: gpu.example.com
  nodeName: n1
  partitionTypeAttribute: gpu.example.com/profile
  pool: {name: n1, resourceSliceCount: 2}
  devices:
  - name: half
    attributes: {gpu.example.com/profile: {string: half}}
    consumesCounters: [{counterSet: board, counters: {memory: {value: 40Gi}}, compatibilityGroups: [mig]}]
  - {name: cpus, allowMultipleAllocations: true, capacity: {cores: {value: 8}}, nodeAllocatableResources: {cpu: {mapping: {capacityKey: cores, capacityMultiplier: 1}}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: counters}
spec:
  driver: gpu.example.com
  nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [r1]}]}]}
  pool: {name: n1, resourceSliceCount: 2}
  sharedCounters: [{name: board, counters: {memory: {value: 80Gi}}}]
---
apiVersion: resource.k8s.io/v1alpha3
kind: DeviceTaintRule
metadata: {name: hot}
spec: {deviceSelector: {driver: gpu.example.com, pool: n1, device: gpu-0}, taint: {key: example.com/hot, value: "yes", effect: NoExecute, timeAdded: "2024-01-02T03:04:05Z"}}
status: {conditions: [{type: Ready, status: "True", reason: Done, message: ok, observedGeneration: 1, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
---
apiVersion: resource.k8s.io/v1alpha3
kind: ResourcePoolStatusRequest
metadata: {name: gpus}
spec: {driver: gpu.example.com, poolName: n1, limit: 10, defaultPartitionTypeAttribute: gpu.example.com/profile}
status:
  poolCount: 1
  conditions: [{type: Complete, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]
  pools:
  - {driver: gpu.example.com, poolName: n1, generation: 1, nodeName: n1, resourceSliceCount: 1, totalDevices: 4, allocatedDevices: 1, availableDevices: 3, unavailableDevices: 0,
     partitionSummary: [{attribute: gpu.example.com/profile, type: half, total: 2, allocatable: 1}],
     shareableSummary: {fullyAvailableDevices: 1, partiallyAvailableDevices: 1, capacity: [{name: memory, total: 2Gi, consumed: 1Gi, available: 1Gi}]}}
  - {driver: gpu.example.com, poolName: n2, generation: 1, validationError: incomplete}
