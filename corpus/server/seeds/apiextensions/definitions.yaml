apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList, shortNames: [wd], categories: [all]}
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: shop, name: convert, path: /convert, port: 443}}}}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}}
    additionalPrinterColumns: [{name: Color, type: string, format: byte, jsonPath: .spec.color}]
    selectableFields: [{jsonPath: .spec.color}]
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {color: {type: string}, replicas: {type: integer}}}, status: {type: object}}}}
  - {name: v1beta1, served: true, storage: false, deprecated: true, deprecationWarning: use v1, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
status:
  storedVersions: [v1beta1, v1]
  acceptedNames: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList}
  conditions: [{type: Established, status: "True"}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.net.k8s.io, annotations: {api-approved.kubernetes.io: "https://example.com/pull/1"}}
spec:
  group: net.k8s.io
  scope: Cluster
  names: {plural: routes, kind: Route}
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1beta1], clientConfig: {url: "https://example.com/convert"}}}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, additionalPrinterColumns: [{name: Host, type: string, jsonPath: .host}], selectableFields: [{jsonPath: .host}],
     schema: {openAPIV3Schema: {type: object, properties: {host: {type: string}, metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}}}}}
status: {storedVersions: [v1]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scalars.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: scalars, kind: Scalar}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          color: {type: string, enum: [red, blue], default: red, description: Its color.}
          code: {type: string, pattern: "^[a-z]+$", minLength: 1, maxLength: 8, default: abc, nullable: true}
          size: {type: integer, format: int32, minimum: 1, maximum: 10, multipleOf: 1, default: 2}
          ratio: {type: number, minimum: 0, exclusiveMinimum: true}
          port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], default: 80}
          at: {type: string, format: date-time, default: "2024-01-02T03:04:05Z"}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: collections.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: collections, kind: Collection}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          tags: {type: array, x-kubernetes-list-type: set, maxItems: 4, items: {type: string}, default: [a]}
          pairs: {type: array, x-kubernetes-list-type: set, items: {type: object, x-kubernetes-map-type: atomic}}
          ports:
            {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port, protocol],
             items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}}
          labels: {type: object, x-kubernetes-map-type: granular, additionalProperties: {type: string}, default: {a: b}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nesteds.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: nesteds, kind: Nested}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          pod:
            {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true, default: {apiVersion: v1, kind: Pod, metadata: {name: a}},
             properties: {kind: {type: string}, apiVersion: {type: string}, metadata: {type: object, properties: {name: {type: string, default: a}}}}}
          source:
            {type: object, properties: {git: {type: string}, url: {type: string}}, default: {git: a},
             oneOf: [{required: [git]}, {required: [url]}], allOf: [{properties: {git: {minLength: 1}}}], not: {required: [git, url]}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rules.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: rules, kind: Rule}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            default: {min: 1, max: 2}
            properties:
              min: {type: integer}
              max: {type: integer, x-kubernetes-validations: [{rule: "!oldSelf.hasValue() || self >= oldSelf.value()", optionalOldSelf: true}]}
              steps: {type: array, maxItems: 4, items: {type: integer, x-kubernetes-validations: [{rule: "self > 0"}]}}
            x-kubernetes-validations: [{rule: "self.min <= self.max", message: min is above max, messageExpression: "'too big'", reason: FieldValueForbidden, fieldPath: .min}]
