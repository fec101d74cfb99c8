apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: nginx
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}
  tls: [{hosts: [example.com, "*.example.com"], secretName: tls}]
  rules:
  - host: example.com
    http: {paths: [{path: /api, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}, {pathType: ImplementationSpecific, backend: {service: {name: web, port: {name: http}}}}]}
  - {host: "*.example.com", http: {paths: [{path: /, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}]}}
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: lb.example.com, ports: [{port: 443, protocol: TCP}]}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: annotated, annotations: {kubernetes.io/ingress.class: nginx}}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: example.com/ingress, parameters: {apiGroup: example.com, kind: Settings, name: edge, scope: Namespace, namespace: shop}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: shared}
spec: {controller: example.com/ingress, parameters: {kind: ConfigMap, name: edge}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress, Egress]
  ingress: [{ports: [{port: http}, {protocol: UDP, port: 5000, endPort: 6000}], from: [{podSelector: {matchLabels: {app: lb}}, namespaceSelector: {}}]}]
  egress: [{ports: [{protocol: SCTP}], to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}, {ipBlock: {cidr: "2001:db8::/32"}}]}]
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 10.96.0.10}
spec: {parentRef: {group: "", resource: services, namespace: shop, name: web}}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: "2001:db8::1"}
spec: {parentRef: {group: example.com, resource: gateways, name: edge}}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: extra}
spec: {cidrs: [10.97.0.0/16]}
status: {conditions: [{type: Ready, status: "True", reason: Done, message: ok, observedGeneration: 1, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: dual}
spec: {cidrs: [10.97.0.0/16, "fd00:10:97::/112"]}
