apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {holderIdentity: a, leaseDurationSeconds: 15, leaseTransitions: 2, renewTime: "2024-01-02T03:04:05.000000Z", strategy: OldestEmulationVersion, preferredHolder: b}
---
apiVersion: coordination.k8s.io/v1beta1
kind: LeaseCandidate
metadata: {name: a}
spec: {leaseName: leader, binaryVersion: 1.37.0, emulationVersion: 1.36.0, strategy: OldestEmulationVersion}
---
apiVersion: coordination.k8s.io/v1beta1
kind: LeaseCandidate
metadata: {name: b}
spec: {leaseName: leader, binaryVersion: 1.37.0-rc.1, strategy: example.com/newest}
