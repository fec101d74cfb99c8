apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: dual, annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: Auto}}
spec:
  {selector: {app: web}, clusterIP: 10.96.0.10, clusterIPs: [10.96.0.10, "fd00:10:96::10"], ipFamilies: [IPv4, IPv6], ipFamilyPolicy: RequireDualStack,
   ports: [{name: http, port: 80, targetPort: http, appProtocol: kubernetes.io/h2c}, {name: dns, port: 53, protocol: UDP, targetPort: 5353}],
   sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}, externalIPs: [192.0.2.7], trafficDistribution: PreferClose}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, selector: {app: db}, publishNotReadyAddresses: true}
---
apiVersion: v1
kind: Service
metadata: {name: manual}
spec: {clusterIP: None, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: node-port}
# Each node port is given, or a stored Service would hold the one that the oracle grants next.
spec:
  {type: NodePort, selector: {app: web}, ipFamilyPolicy: PreferDualStack, internalTrafficPolicy: Local, externalTrafficPolicy: Local,
   ports: [{name: a, port: 80, nodePort: 30080}, {name: b, port: 80, protocol: UDP, nodePort: 30080}, {name: c, port: 443, nodePort: 30444}]}
---
apiVersion: v1
kind: Service
metadata: {name: balancer}
spec:
  {type: LoadBalancer, selector: {app: web}, ports: [{name: a, port: 443, nodePort: 30443}, {name: b, port: 80, nodePort: 30081}], externalTrafficPolicy: Local, healthCheckNodePort: 30999,
   loadBalancerSourceRanges: [10.0.0.0/8, " 192.0.2.0/24 "], loadBalancerClass: example.com/lb, loadBalancerIP: 192.0.2.1}
status:
  loadBalancer: {ingress: [{ip: 192.0.2.1, ipMode: VIP, ports: [{port: 443, protocol: TCP}]}, {hostname: lb.example.com}]}
  conditions: [{type: Ready, status: "True", reason: Provisioned, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]
---
apiVersion: v1
kind: Service
metadata: {name: ranges, annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "10.0.0.0/8, 192.0.2.0/24"}}
spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ipFamilies: [IPv6], ports: [{port: 443}], trafficDistribution: PreferSameNode}
---
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: db.example.com.}
---
apiVersion: v1
kind: Endpoints
metadata: {name: web}
subsets:
- addresses: [{ip: 10.1.0.5, hostname: web-0, nodeName: n1, targetRef: {kind: Pod, name: web-0}}]
  notReadyAddresses: [{ip: "fd01::6"}]
  ports: [{name: http, port: 80, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]
- {addresses: [{ip: 10.1.0.7}], ports: [{port: 80}]}
