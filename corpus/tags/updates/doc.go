// +k8s:validation-gen=TypesWithSuffix=Root

// Package updates has the rules that compare with the old object.
package updates

type ImmutableRoot struct {
	// +k8s:immutable
	// +k8s:maxLength=1
	Text string `json:"text,omitempty" protobuf:"bytes,1"`

	// +k8s:required
	// +k8s:immutable
	Required *string `json:"required,omitempty" protobuf:"bytes,2"`

	// +k8s:listType=set
	// +k8s:immutable
	Set []string `json:"set,omitempty" protobuf:"bytes,3"`

	// +k8s:eachVal=+k8s:immutable
	Elements []string `json:"elements,omitempty" protobuf:"bytes,4"`

	// +k8s:eachVal=+k8s:immutable
	Values map[string]string `json:"values,omitempty" protobuf:"bytes,5"`

	// +k8s:optional
	Child *Child `json:"child,omitempty" protobuf:"bytes,6"`
}

type Child struct {
	// +k8s:immutable
	Fixed string `json:"fixed,omitempty" protobuf:"bytes,1"`

	Free string `json:"free,omitempty" protobuf:"bytes,2"`
}

type ConstraintRoot struct {
	// +k8s:update=NoSet
	NoSet *string `json:"noSet,omitempty" protobuf:"bytes,1"`

	// +k8s:update=NoUnset
	NoUnset string `json:"noUnset,omitempty" protobuf:"bytes,2"`

	// +k8s:update=NoModify
	NoModify *int32 `json:"noModify,omitempty" protobuf:"varint,3"`

	// +k8s:update=NoUnset
	// +k8s:update=NoModify
	WriteOnce string `json:"writeOnce,omitempty" protobuf:"bytes,4"`

	// +k8s:update=NoModify
	Struct Child `json:"struct,omitempty" protobuf:"bytes,5"`

	// +k8s:listType=set
	// +k8s:update=NoRemoveItem
	Grows []string `json:"grows,omitempty" protobuf:"bytes,6"`

	// +k8s:listType=map
	// +k8s:listMapKey=free
	// +k8s:update=NoAddItem
	Shrinks []Child `json:"shrinks,omitempty" protobuf:"bytes,7"`

	// +k8s:update=NoAddItem
	// +k8s:update=NoRemoveItem
	Keys map[string]bool `json:"keys,omitempty" protobuf:"bytes,8"`
}

type MonotonicRoot struct {
	// +k8s:monotonic
	Generation int64 `json:"generation,omitempty" protobuf:"varint,1"`

	// +k8s:monotonic
	Attempts *uint32 `json:"attempts,omitempty" protobuf:"varint,2"`
}

// +k8s:supportsSubresource="/status"
type StatusRoot struct {
	// +k8s:required
	Phase string `json:"phase,omitempty" protobuf:"bytes,1"`
}

// +k8s:isSubresource="/scale"
type ScaleRoot struct {
	// +k8s:minimum=0
	Replicas int32 `json:"replicas,omitempty" protobuf:"varint,1"`
}
