apiVersion: storagemigration.k8s.io/v1beta1
kind: StorageVersionMigration
metadata: {name: running}
spec: {resource: {group: apps, resource: deployments}}
status: {resourceVersion: "42", conditions: [{type: Running, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
---
apiVersion: storagemigration.k8s.io/v1beta1
kind: StorageVersionMigration
metadata: {name: succeeded}
spec: {resource: {group: "", resource: secrets}}
status: {resourceVersion: "42", conditions: [{type: Succeeded, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
---
apiVersion: storagemigration.k8s.io/v1beta1
kind: StorageVersionMigration
metadata: {name: failed}
spec: {resource: {group: "", resource: secrets}}
status: {resourceVersion: "42", conditions: [{type: Failed, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
