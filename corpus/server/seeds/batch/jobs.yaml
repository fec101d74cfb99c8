apiVersion: batch/v1
kind: Job
metadata: {name: plain}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}
status: {startTime: "2024-01-02T03:04:05Z", active: 1, ready: 1, terminating: 0, uncountedTerminatedPods: {succeeded: [u1], failed: [u2]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 10
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 5
  podReplacementPolicy: Failed
  successPolicy: {rules: [{succeededIndexes: "0,2-4", succeededCount: 2}, {succeededCount: 8}]}
  podFailurePolicy:
    rules:
    - {action: FailIndex, onExitCodes: {containerName: app, operator: In, values: [1, 42]}}
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}
status: {startTime: "2024-01-02T03:04:05Z", active: 2, succeeded: 3, failed: 1, completedIndexes: "0-1,3", failedIndexes: "5"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: complete}
spec:
  {manualSelector: true, selector: {matchLabels: {run: a}}, completions: 1, activeDeadlineSeconds: 60, ttlSecondsAfterFinished: 0, backoffLimit: 2, managedBy: example.com/queue,
   template: {metadata: {labels: {run: a}}, spec: {restartPolicy: OnFailure, containers: [{name: app, image: app}]}}}
status:
  {startTime: "2024-01-02T03:04:05Z", completionTime: "2024-01-02T04:00:00Z", succeeded: 1,
   conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}
---
apiVersion: batch/v1
kind: Job
metadata: {generateName: failed-}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}
status: {startTime: "2024-01-02T03:04:05Z", failed: 7, conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: suspended}
spec:
  suspend: true
  template: {spec: {restartPolicy: Never, nodeSelector: {disk: ssd}, containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]}}
status: {conditions: [{type: Suspended, status: "True"}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: gang}
spec:
  {completionMode: Indexed, completions: 4, parallelism: 4,
   scheduling: {schedulingPolicy: {gang: {minCount: 4}}, schedulingConstraints: {topology: [{key: rack}]}, disruptionMode: {all: {}},
                resourceClaims: [{name: fabric, resourceClaimTemplateName: fabric}]},
   template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  {schedule: "0 3 * * MON-FRI", timeZone: Europe/Paris, startingDeadlineSeconds: 60, concurrencyPolicy: Forbid, successfulJobsHistoryLimit: 1, failedJobsHistoryLimit: 0,
   jobTemplate: {metadata: {labels: {run: a}}, spec: {backoffLimit: 1, template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}}
status: {active: [{kind: Job, name: nightly-1}], lastScheduleTime: "2024-01-02T03:04:05Z"}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: hourly}
spec: {schedule: "@hourly", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}}
