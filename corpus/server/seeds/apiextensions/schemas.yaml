apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: twins.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: twins, kind: Twin}
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://example.com:8443/convert", caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJRakNCOWFBREFnRUNBaFJjRDlCZHhhdG4wTEpYVG1JbEd0NlMwaXg0c1RBRkJnTXJaWEF3RmpFVU1CSUcKQTFVRUF3d0xaWGhoYlhCc1pTNWpiMjB3SUJjTk1qY3dNVEF5TURrME5UVTBXaGdQTWpFeU5qRXlNRGt3T1RRMQpOVFJhTUJZeEZEQVNCZ05WQkFNTUMyVjRZVzF3YkdVdVkyOXRNQ293QlFZREsyVndBeUVBQXpIMENsU2ZTSHIvCmdDT3YxTUwwOEhiUVdoQ2hGNFRZTllGT2tkM3lHRXVqVXpCUk1CMEdBMVVkRGdRV0JCUjdnNUVhR0N0UW1BbjAKQ21McVBtZ2J5SlFKNFRBZkJnTlZIU01FR0RBV2dCUjdnNUVhR0N0UW1BbjBDbUxxUG1nYnlKUUo0VEFQQmdOVgpIUk1CQWY4RUJUQURBUUgvTUFVR0F5dGxjQU5CQUQrWGtwd0xlQmlXQTlVK0dYbXRWZlZqUVFPV2JZQWR4Tzh5Cm55dzlKQXphdDAzZmdZL1ZXSGxiQi8xblRWZExWZ3ZtdUZoZm5xNGtZTThzQm83MHBBQT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=}}}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, selectableFields: [{jsonPath: .tags.team}],
     schema: {openAPIV3Schema: {type: object, properties: {tags: {type: object, additionalProperties: {type: string}}}}}}
  - {name: v2, served: true, storage: false, selectableFields: [{jsonPath: .tags.team}],
     schema: {openAPIV3Schema: {type: object, properties: {tags: {type: object, additionalProperties: {type: string}}}}}}
status: {storedVersions: [v1], conditions: [{type: Established, status: "True"}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: choices.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: choices, kind: Choice}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          size: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {pattern: '^(\d{1,30}){1,30}\pL?$'}]}
          hosts: {type: array, items: {type: object, properties: {name: {type: string}}}}
          limits:
            {type: object, default: {a.b: {low: 1}}, additionalProperties: {type: object, default: {}, properties: {low: {type: integer}}},
             x-kubernetes-validations: [{rule: "size(self) < 3", fieldPath: "['a.b'].low"}]}
        anyOf: [{properties: {hosts: {items: {properties: {name: {minLength: 1}}}}}}, {not: {required: [size]}}]
