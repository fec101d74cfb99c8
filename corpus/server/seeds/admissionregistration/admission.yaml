apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hooks}
webhooks:
- name: pods.example.com
  clientConfig: {service: {namespace: shop, name: hook, path: /check/pods, port: 8443}, caBundle: YQ==}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, "*/scale"], scope: Namespaced}]
  sideEffects: None
  admissionReviewVersions: [v1, v1beta1]
  failurePolicy: Ignore
  matchPolicy: Exact
  timeoutSeconds: 5
  namespaceSelector: {matchLabels: {team: a}}
  objectSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}
  matchConditions: [{name: always, expression: "true"}]
- {name: all.example.com, clientConfig: {url: "https://example.com/check"}, sideEffects: NoneOnDryRun, admissionReviewVersions: [v1],
   rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: by-name}
spec:
  policyName: replicas
  paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {team: a}}, resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: ["*"]}]}
  validationActions: [Deny, Audit]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: by-label}
spec:
  policyName: replicas
  paramRef: {selector: {matchLabels: {team: a}}, parameterNotFoundAction: Allow}
  validationActions: [Deny, Audit]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: hooks}
webhooks:
- name: pods.example.com
  clientConfig: {service: {namespace: shop, name: hook, path: /check/pods, port: 8443}, caBundle: YQ==}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, "*/scale"], scope: Namespaced}]
  sideEffects: None
  admissionReviewVersions: [v1, v1beta1]
  failurePolicy: Ignore
  matchPolicy: Exact
  timeoutSeconds: 5
  namespaceSelector: {matchLabels: {team: a}}
  objectSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}
  matchConditions: [{name: always, expression: "true"}]
  reinvocationPolicy: IfNeeded
- {name: all.example.com, clientConfig: {url: "https://example.com/check"}, sideEffects: NoneOnDryRun, admissionReviewVersions: [v1],
   rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: by-name}
spec:
  policyName: replicas
  paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {team: a}}, resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: ["*"]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: by-label}
spec:
  policyName: replicas
  paramRef: {selector: {matchLabels: {team: a}}, parameterNotFoundAction: Allow}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  paramKind: {apiVersion: example.com/v1, kind: Limits}
  failurePolicy: Fail
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments], resourceNames: [web]}]
    excludeResourceRules: [{operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments/*]}]
  matchConditions: [{name: example.com/always, expression: "true"}]
  variables: [{name: most, expression: "5"}]
  validations: [{expression: "object.spec.replicas < 5", message: too many, reason: Invalid, messageExpression: "'too many'"}]
  auditAnnotations: [{key: count, valueExpression: "'many'"}]
status: {observedGeneration: 1, typeChecking: {expressionWarnings: [{fieldRef: "spec.validations[0].expression", warning: odd}]}, conditions: [{type: Ready, status: "True", reason: Done, message: ok, observedGeneration: 1, lastTransitionTime: "2024-01-02T03:04:05Z"}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: replicas}
spec:
  paramKind: {apiVersion: example.com/v1, kind: Limits}
  failurePolicy: Fail
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments], resourceNames: [web]}]
    excludeResourceRules: [{operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments/*]}]
  matchConditions: [{name: example.com/always, expression: "true"}]
  variables: [{name: most, expression: "5"}]
  reinvocationPolicy: Never
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{replicas: 1}}"}}
  - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/spec/paused'}]"}}
