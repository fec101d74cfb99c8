apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: web.1, namespace: shop}
eventTime: "2024-01-02T03:04:05.000001Z"
series: {count: 2, lastObservedTime: "2024-01-02T03:04:06.000000Z"}
regarding: {kind: Pod, namespace: shop, name: web}
related: {kind: Node, name: n1}
type: Warning
reason: Evicted
action: Evict
note: out of memory
reportingController: example.com/agent
reportingInstance: agent-1
