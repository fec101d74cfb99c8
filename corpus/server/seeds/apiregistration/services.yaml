apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.example.com}
spec: {group: metrics.example.com, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 10, service: {namespace: shop, name: metrics, port: 443}, caBundle: YQ==}
status: {conditions: [{type: Available, status: "True"}]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.}
spec: {version: v1, groupPriorityMinimum: 18000, versionPriority: 1}
