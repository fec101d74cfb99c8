apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-1, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints:
- {addresses: [10.1.0.5], hostname: web-0, nodeName: n1, zone: a, conditions: {ready: true}, hints: {forZones: [{name: a}], forNodes: [{name: n1}]}}
- {addresses: [10.1.0.6], deprecatedTopology: {kubernetes.io/hostname: n2, rack: r1}}
ports: [{name: http, port: 80, appProtocol: http}, {port: 53, protocol: UDP}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-2}
addressType: IPv6
endpoints: [{addresses: ["fd01::5"]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-3}
addressType: FQDN
endpoints: [{addresses: [db.example.com]}]
