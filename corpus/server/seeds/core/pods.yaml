apiVersion: v1
kind: Pod
metadata: {name: plain}
spec: {containers: [{name: app, image: nginx}]}
status: {phase: Pending, qosClass: BestEffort}
---
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  namespace: shop
  labels: {app: web, example.com/tier: front}
  annotations: {example.com/note: hello, controller.kubernetes.io/pod-deletion-cost: "10"}
  finalizers: [example.com/hold]
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u1, controller: true}, {apiVersion: v1, kind: Node, name: n1, uid: u2}]
spec:
  containers:
  - {name: app, image: "nginx:1.27", imagePullPolicy: Never, terminationMessagePolicy: File, command: [run], args: [-v], workingDir: /srv,
     ports: [{name: http, containerPort: 80, hostPort: 8080, hostIP: 10.0.0.1}, {name: dns, containerPort: 53, protocol: UDP}]}
  - {name: proxy, image: "envoy@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", ports: [{containerPort: 81, hostPort: 8081}]}
  serviceAccountName: web
  imagePullSecrets: [{name: registry}]
  terminationGracePeriodSeconds: 10
  activeDeadlineSeconds: 600
  nodeName: n1
status:
  phase: Running
  observedGeneration: 1
  hostIP: 10.0.0.1
  hostIPs: [{ip: 10.0.0.1}, {ip: "fd00::1"}]
  podIP: 10.1.0.5
  podIPs: [{ip: 10.1.0.5}, {ip: "fd01::5"}]
  qosClass: BestEffort
  conditions: [{type: Ready, status: "True", observedGeneration: 1}, {type: example.com/gate, status: "False"}]
  containerStatuses:
  - {name: app, ready: true, state: {running: {startedAt: "2024-01-02T03:04:05Z"}}, user: {linux: {uid: 1000, gid: 1000, supplementalGroups: [5]}}}
  - {name: proxy, state: {terminated: {exitCode: 1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: env}
spec:
  containers:
  - name: app
    image: app
    envFrom: [{prefix: CFG_, configMapRef: {name: settings}}, {secretRef: {name: keys, optional: true}}]
    env:
    - {name: MODE, value: fast}
    - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
    - {name: APP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['app']"}}}
    - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
    - {name: MEM, valueFrom: {resourceFieldRef: {containerName: app, resource: requests.memory, divisor: 1Mi}}}
    - {name: COLOR, valueFrom: {configMapKeyRef: {name: settings, key: color}}}
    - {name: TOKEN, valueFrom: {secretKeyRef: {name: keys, key: token}}}
---
apiVersion: v1
kind: Pod
metadata: {name: env-files}
spec:
  volumes: [{name: scratch, emptyDir: {}}, {name: settings, configMap: {name: settings}}]
  initContainers: [{name: init, image: app, env: [{name: A, valueFrom: {fileKeyRef: {volumeName: scratch, path: a.env, key: A}}}]}]
  containers:
  - name: app
    image: app
    env:
    - {name: "my var.1", valueFrom: {fileKeyRef: {volumeName: scratch, path: conf/app.env, key: KEY}}}
    - {name: PAGES, valueFrom: {resourceFieldRef: {resource: limits.hugepages-2Mi, divisor: 1Mi}}}
    - {name: DISK, valueFrom: {resourceFieldRef: {resource: limits.ephemeral-storage, divisor: 1k}}}
    - {name: NOTE, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['Example.com/note']"}}}
---
apiVersion: v1
kind: Pod
metadata: {name: probes}
spec:
  containers:
  - name: app
    image: app
    livenessProbe: {httpGet: {path: /live, port: http, scheme: HTTPS, httpHeaders: [{name: X-Probe, value: live}]}, periodSeconds: 5, terminationGracePeriodSeconds: 5}
    readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 3, successThreshold: 2}
    startupProbe: {exec: {command: [check]}, failureThreshold: 30, timeoutSeconds: 2}
    lifecycle: {postStart: {exec: {command: [warm]}}, preStop: {sleep: {seconds: 5}}}
---
apiVersion: v1
kind: Pod
metadata: {name: hooks}
spec:
  os: {name: linux}
  containers:
  - name: app
    image: app
    livenessProbe: {grpc: {port: 9000, service: health, mode: TLS}}
    readinessProbe: {httpGet: {port: 8080, protocol: HTTP2}}
    lifecycle: {postStart: {httpGet: {port: 8080, path: /warm}}, preStop: {tcpSocket: {port: admin}}, stopSignal: SIGUSR1}
---
apiVersion: v1
kind: Pod
metadata: {name: sidecars}
spec:
  restartPolicy: OnFailure
  initContainers:
  - {name: setup, image: setup, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 100m}}}
  - {name: mesh, image: mesh, restartPolicy: Always, startupProbe: {tcpSocket: {port: 15000}}, readinessProbe: {exec: {command: [ok]}},
     livenessProbe: {grpc: {port: 15001}}, lifecycle: {preStop: {sleep: {seconds: 0}}}, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}
  containers: [{name: app, image: app}]
status:
  initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 0}}}, {name: mesh, state: {terminated: {exitCode: 1}}}]
  containerStatuses: [{name: app, state: {terminated: {exitCode: 0}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: restarts}
spec:
  restartPolicy: Never
  initContainers: [{name: setup, image: setup, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: NotIn, values: [0]}}]}]
  containers:
  - {name: app, image: app, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42, 43]}}]}
  - {name: watch, image: app, restartPolicy: OnFailure, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [88]}}]}
status:
  initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 0}}}]
  containerStatuses: [{name: app, state: {terminated: {exitCode: 42}}}, {name: watch, state: {terminated: {exitCode: 0}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: resources}
spec:
  overhead: {cpu: 10m, memory: 1Mi}
  runtimeClassName: kata
  containers:
  - name: app
    image: app
    resources:
      requests: {cpu: 250m, memory: 64Mi, ephemeral-storage: 1Gi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
      limits: {cpu: 1, memory: 128Mi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
  - {name: limited, image: app, resources: {limits: {memory: 1Gi, example.com/fpga: 2}}}
status:
  qosClass: Burstable
  containerStatuses:
  - {name: app, allocatedResources: {cpu: 250m}, resources: {requests: {cpu: 250m}},
     allocatedResourcesStatus: [{name: example.com/gpu, resources: [{resourceID: gpu0, health: Healthy, message: fine}, {resourceID: gpu1, health: Unknown}]}]}
  extendedResourceClaimStatus: {resourceClaimName: resources-gpu, requestMappings: [{containerName: app, resourceName: example.com/gpu, requestName: request-0}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-resources}
spec:
  resources: {requests: {cpu: 1, memory: 256Mi}, limits: {cpu: 2, memory: 512Mi, hugepages-2Mi: 8Mi}}
  initContainers: [{name: mesh, image: mesh, restartPolicy: Always, resources: {requests: {cpu: 500m}}}, {name: setup, image: setup, resources: {requests: {cpu: 500m}}}]
  containers: [{name: app, image: app, resources: {requests: {cpu: 500m, memory: 128Mi}, limits: {cpu: 2, memory: 256Mi, hugepages-2Mi: 8Mi}}}]
status: {allocatedResources: {cpu: 1}, resources: {requests: {cpu: 1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-limits}
spec:
  resources: {limits: {memory: 512Mi}}
  containers: [{name: a, image: app, resources: {limits: {cpu: 1, memory: 256Mi}}}, {name: b, image: app, resources: {requests: {memory: 256Mi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: claims}
spec:
  resourceClaims: [{name: gpu, resourceClaimName: shared-gpu}, {name: nic, resourceClaimTemplateName: nic}]
  containers: [{name: app, image: app, resources: {claims: [{name: gpu, request: big}, {name: gpu, request: small}, {name: nic}]}}]
status:
  resourceClaimStatuses: [{name: nic, resourceClaimName: claims-nic-x1}]
  containerStatuses: [{name: app, allocatedResourcesStatus: [{name: "claim:gpu/big", resources: [{resourceID: gpu0, health: Unhealthy}]}, {name: "claim:nic"}]}]
  nodeAllocatableResourceClaimStatuses:
  - {resourceClaimName: shared-gpu, containers: [app], mapping: [{name: cpu, quantity: 2}], overhead: [{name: memory, perPod: 1Mi, perContainer: 2Mi}]}
---
apiVersion: v1
kind: Pod
metadata: {name: linux}
spec:
  os: {name: linux}
  shareProcessNamespace: true
  securityContext:
    {runAsUser: 1000, runAsGroup: 1000, runAsNonRoot: true, fsGroup: 2000, supplementalGroups: [3000], supplementalGroupsPolicy: Strict,
     fsGroupChangePolicy: OnRootMismatch, seLinuxOptions: {level: "s0:c1"}, seLinuxChangePolicy: MountOption,
     sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel/shm_rmid_forced, value: "1"}],
     seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
  containers:
  - name: app
    image: app
    securityContext:
      {capabilities: {add: [NET_ADMIN], drop: [ALL]}, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true,
       runAsUser: 1, runAsGroup: 1, procMount: Default, seLinuxOptions: {type: app_t},
       seccompProfile: {type: Localhost, localhostProfile: profiles/app.json}, appArmorProfile: {type: Localhost, localhostProfile: app}}
---
apiVersion: v1
kind: Pod
metadata:
  name: profiles
  annotations:
    seccomp.security.alpha.kubernetes.io/pod: runtime/default
    container.seccomp.security.alpha.kubernetes.io/app: localhost/app.json
    container.apparmor.security.beta.kubernetes.io/app: localhost/app
    container.apparmor.security.beta.kubernetes.io/side: unconfined
spec:
  securityContext: {seccompProfile: {type: RuntimeDefault}}
  containers:
  - {name: app, image: app, securityContext: {seccompProfile: {type: Localhost, localhostProfile: app.json}, appArmorProfile: {type: Localhost, localhostProfile: app}}}
  - {name: side, image: app}
---
apiVersion: v1
kind: Pod
metadata:
  name: mirror
  annotations:
    kubernetes.io/config.mirror: abc
    scheduler.alpha.kubernetes.io/tolerations: '[{"key":"a","operator":"Exists"}]'
spec:
  nodeName: n1
  hostNetwork: true
  hostPID: true
  hostIPC: true
  dnsPolicy: ClusterFirstWithHostNet
  priorityClassName: system-node-critical
  priority: 2000001000
  volumes: [{name: root, hostPath: {path: /var/lib, type: Directory}}]
  containers:
  - {name: app, image: app, ports: [{containerPort: 443, hostPort: 443}, {containerPort: 444}], securityContext: {privileged: true},
     volumeMounts: [{name: root, mountPath: /host, mountPropagation: Bidirectional}]}
---
apiVersion: v1
kind: Pod
metadata: {name: user-namespace}
spec:
  hostUsers: false
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: app, image: app, securityContext: {procMount: Unmasked, capabilities: {add: [CAP_SYS_ADMIN]}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  securityContext: {windowsOptions: {gmsaCredentialSpecName: web, gmsaCredentialSpec: "{}", runAsUserName: 'CORP\web'}}
  containers: [{name: app, image: app, lifecycle: {stopSignal: SIGTERM}, securityContext: {windowsOptions: {runAsUserName: ContainerUser}}}]
status: {containerStatuses: [{name: app, user: {}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: host-process}
spec:
  hostNetwork: true
  securityContext: {windowsOptions: {hostProcess: true}}
  initContainers: [{name: setup, image: app}]
  containers: [{name: app, image: app, securityContext: {windowsOptions: {hostProcess: true}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: dns}
spec:
  hostname: db-0
  subdomain: db
  setHostnameAsFQDN: true
  dnsPolicy: None
  dnsConfig: {nameservers: [1.1.1.1, "2001:db8::53"], searches: [example.com., _tcp.example.com], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 10.0.0.9, hostnames: [cache.local]}]
  readinessGates: [{conditionType: example.com/ready}]
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: scheduling}
spec:
  hostnameOverride: db.example.com
  schedulerName: custom
  preemptionPolicy: Never
  evictionResponders: [{name: example.com/drain, priority: 1000}, {name: example.com/move, priority: 2000}]
  tolerations:
  - {key: dedicated, operator: Equal, value: db, effect: NoSchedule}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {operator: Exists}
  containers: [{name: app, image: app}]
status: {nominatedNodeName: n2}
---
apiVersion: v1
kind: Pod
metadata: {name: gated}
spec:
  schedulingGates: [{name: example.com/quota}, {name: review}]
  schedulingGroup: {podGroupName: trainers}
  nodeSelector: {disk: ssd}
  tolerations: [{key: sla, operator: Gt, value: "950", effect: NoSchedule}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: cores, operator: Gt, values: ["4"]}, {key: spot, operator: DoesNotExist}]
          matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 10, preference: {matchExpressions: [{key: fast, operator: Exists}]}}]
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: affinity, labels: {app: web, hash: abc, tenant: t1}}
spec:
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone, labelSelector: {matchLabels: {app: db}}, namespaces: [shop], namespaceSelector: {matchLabels: {team: a}}, matchLabelKeys: [hash], mismatchLabelKeys: [tenant]}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}}
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: spread, labels: {app: web, hash: abc}}
spec:
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, minDomains: 3, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [hash]}
  - {maxSkew: 2, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, nodeAffinityPolicy: Honor, nodeTaintsPolicy: Ignore,
     labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: mounts}
spec:
  volumes:
  - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi, mode: 511}}
  - {name: data, persistentVolumeClaim: {claimName: data}}
  - {name: model, image: {reference: "example.com/model:v1", pullPolicy: Always}}
  containers:
  - name: app
    image: app
    volumeMounts:
    - {name: scratch, mountPath: /tmp, subPath: a/b, bindMountOptions: [noexec, nosuid]}
    - {name: scratch, mountPath: /logs, subPathExpr: $(POD), mountPropagation: HostToContainer}
    - {name: model, mountPath: /model, readOnly: true, recursiveReadOnly: Enabled}
    volumeDevices: [{name: data, devicePath: /dev/xvda}]
status:
  containerStatuses: [{name: app, volumeMounts: [{name: model, mountPath: /model, readOnly: true, volumeStatus: {image: {imageRef: "example.com/model@sha256:01"}}}]}]
  volumeHealth: [{name: data, healthConditions: [{status: Degraded, reason: SlowDisk, message: slow}], lastTransitionTime: "2024-01-02T03:04:05Z"}]
---
apiVersion: v1
kind: Pod
metadata: {name: files}
spec:
  volumes:
  - {name: keys, secret: {secretName: keys, defaultMode: 256, defaultUser: 1000, items: [{key: a, path: dir/a, mode: 256, user: 1000}]}}
  - {name: settings, configMap: {name: settings, defaultMode: 420, items: [{key: b, path: b}]}}
  - name: facts
    downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}, mode: 292}, {path: cpu, resourceFieldRef: {containerName: app, resource: limits.cpu}}]}
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: projected}
spec:
  serviceAccountName: app
  volumes:
  - name: all
    projected:
      defaultMode: 420
      sources:
      - secret: {name: keys, items: [{key: a, path: a}]}
      - configMap: {name: settings, items: [{key: b, path: b}]}
      - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
      - serviceAccountToken: {path: token, audience: api, expirationSeconds: 3600}
      - clusterTrustBundle: {name: "example.com:signer:roots", path: roots.pem}
      - clusterTrustBundle: {signerName: example.com/signer, labelSelector: {matchLabels: {live: "yes"}}, path: live.pem}
      - podCertificate: {signerName: example.com/signer, keyType: ED25519, maxExpirationSeconds: 7200, credentialBundlePath: bundle.pem, userAnnotations: {example.com/a: b}}
      - podCertificate: {signerName: kubernetes.io/pods, keyType: RSA4096, keyPath: key.pem, certificateChainPath: chain.pem}
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: ephemeral}
spec:
  volumes:
  - name: work
    ephemeral:
      volumeClaimTemplate:
        metadata: {labels: {use: work}, annotations: {note: a}}
        spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
  - {name: data, persistentVolumeClaim: {claimName: ephemeral-data}}
  - {name: inline, csi: {driver: csi.example.com, volumeAttributes: {a: b}, nodePublishSecretRef: {name: keys}}}
  - {name: defaulted}
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: cloud-disks}
spec:
  volumes:
  - {name: gce, gcePersistentDisk: {pdName: disk, partition: 1}}
  - {name: aws, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
  - {name: blob, azureDisk: {diskName: disk, diskURI: "https://example.com/disk.vhd", cachingMode: None}}
  - {name: managed, azureDisk: {diskName: disk, diskURI: /subscriptions/s/disks/disk, kind: Managed}}
  - {name: share, azureFile: {secretName: keys, shareName: share}}
  - {name: cinder, cinder: {volumeID: v1, secretRef: {name: keys}}}
  - {name: vsphere, vsphereVolume: {volumePath: "[ds] disk.vmdk"}}
  - {name: photon, photonPersistentDisk: {pdID: p1}}
  - {name: portworx, portworxVolume: {volumeID: v1}}
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: network-disks}
spec:
  volumes:
  - {name: nfs, nfs: {server: nas, path: /export}}
  - {name: iscsi, iscsi: {targetPortal: "10.0.0.2:3260", iqn: "iqn.2001-04.com.example:disk", lun: 0, chapAuthSession: true, secretRef: {name: chap}, initiatorName: "iqn.2001-04.com.example:host"}}
  - {name: eui, iscsi: {targetPortal: san, iqn: eui.0123456789ABCDEF, lun: 1, initiatorName: naa.0123456789ABCDEF0123456789ABCDEF}}
  - {name: gluster, glusterfs: {endpoints: gluster, path: vol}}
  - {name: rbd, rbd: {monitors: ["10.0.0.3:6789"], image: disk}}
  - {name: ceph, cephfs: {monitors: ["10.0.0.3:6789"]}}
  - {name: fc, fc: {targetWWNs: [500a0982991b8dc5], lun: 2}}
  - {name: wwid, fc: {wwids: [3600508b4]}}
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: old-disks}
spec:
  volumes:
  - {name: git, gitRepo: {repository: "https://example.com/a.git", directory: src}}
  - {name: flex, flexVolume: {driver: example.com/flex, options: {size: big}}}
  - {name: flocker, flocker: {datasetName: data}}
  - {name: quobyte, quobyte: {registry: "a:7861,b:7861", volume: data, tenant: t1}}
  - {name: scaleio, scaleIO: {gateway: "https://example.com", system: s1, volumeName: data, secretRef: {name: keys}}}
  - {name: storageos, storageos: {volumeName: data, volumeNamespace: shop, secretRef: {name: keys}}}
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
# Only /ephemeralcontainers can add these, so the Pod is valid only as it is stored.
metadata: {name: debugged}
spec:
  volumes: [{name: scratch, emptyDir: {}}]
  containers: [{name: app, image: app}]
  ephemeralContainers: [{name: debug, image: busybox, targetContainerName: app, volumeMounts: [{name: scratch, mountPath: /tmp}]}]
status: {ephemeralContainerStatuses: [{name: debug, state: {terminated: {exitCode: 0}}}]}
