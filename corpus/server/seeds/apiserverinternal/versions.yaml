apiVersion: internal.apiserver.k8s.io/v1alpha1
kind: StorageVersion
metadata: {name: apps.deployments}
spec: {}
status:
  storageVersions: [{apiServerID: a, encodingVersion: apps/v1, decodableVersions: [apps/v1, apps/v1beta2], servedVersions: [apps/v1]}, {apiServerID: b, encodingVersion: apps/v1, decodableVersions: [apps/v1]}]
  commonEncodingVersion: apps/v1
  conditions: [{type: AllEncodingVersionsEqual, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]
