apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: kata}
handler: kata
overhead: {podFixed: {cpu: 250m, memory: 64Mi}}
scheduling: {nodeSelector: {runtime: kata}, tolerations: [{key: runtime, value: kata, effect: NoSchedule}, {key: spot, operator: Exists}]}
