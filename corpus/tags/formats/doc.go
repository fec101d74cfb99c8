// +k8s:validation-gen=TypesWithSuffix=Root

// Package formats has a type for each format.
package formats

type ShortNameRoot struct {
	// +k8s:format=k8s-short-name
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type LongNameRoot struct {
	// +k8s:format=k8s-long-name
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type LongNameCaselessRoot struct {
	// +k8s:format=k8s-long-name-caseless
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type LabelKeyRoot struct {
	// +k8s:format=k8s-label-key
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type PrefixedLabelKeyRoot struct {
	// +k8s:format=k8s-prefixed-label-key
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type LabelValueRoot struct {
	// +k8s:format=k8s-label-value
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type PathSegmentNameRoot struct {
	// +k8s:format=k8s-path-segment-name
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type UuidRoot struct {
	// +k8s:format=k8s-uuid
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type ExtendedResourceNameRoot struct {
	// +k8s:format=k8s-extended-resource-name
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type ResourcePoolNameRoot struct {
	// +k8s:format=k8s-resource-pool-name
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

type ResourceFullyQualifiedNameRoot struct {
	// +k8s:format=k8s-resource-fully-qualified-name
	Value *string `json:"value,omitempty" protobuf:"bytes,1"`
}

// A named string type is quoted as JSON, a plain one as Go.
type NamedRoot struct {
	Value *Name `json:"value,omitempty" protobuf:"bytes,1"`
}

// +k8s:format=k8s-short-name
type Name string
