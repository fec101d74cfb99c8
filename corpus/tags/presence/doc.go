// +k8s:validation-gen=TypesWithSuffix=Root

// Package presence shows what "set" means for each shape of field, and what a default changes.
package presence

type RequiredRoot struct {
	// +k8s:required
	// +k8s:minLength=2
	Text string `json:"text,omitempty" protobuf:"bytes,1"`

	// +k8s:required
	Number int32 `json:"number,omitempty" protobuf:"varint,2"`

	// +k8s:required
	Flag bool `json:"flag,omitempty" protobuf:"varint,3"`

	// +k8s:required
	// +k8s:minimum=1
	Pointer *int32 `json:"pointer,omitempty" protobuf:"varint,4"`

	// +k8s:required
	List []string `json:"list,omitempty" protobuf:"bytes,5"`

	// +k8s:required
	Map map[string]string `json:"map,omitempty" protobuf:"bytes,6"`

	// +k8s:required
	Bytes []byte `json:"bytes,omitempty" protobuf:"bytes,7"`

	// +k8s:required
	Child *Child `json:"child,omitempty" protobuf:"bytes,8"`
}

type OptionalRoot struct {
	// +k8s:optional
	// +k8s:minLength=2
	Text string `json:"text,omitempty" protobuf:"bytes,1"`

	// +k8s:optional
	// +k8s:minLength=2
	Pointer *string `json:"pointer,omitempty" protobuf:"bytes,2"`

	// +k8s:optional
	// +k8s:minItems=2
	List []string `json:"list,omitempty" protobuf:"bytes,3"`

	// +k8s:optional
	Child *Child `json:"child,omitempty" protobuf:"bytes,4"`

	// +k8s:minLength=1
	Untagged string `json:"untagged,omitempty" protobuf:"bytes,5"`

	ByValue Child `json:"byValue,omitempty" protobuf:"bytes,6"`
}

type ForbiddenRoot struct {
	// +k8s:forbidden
	Text string `json:"text,omitempty" protobuf:"bytes,1"`

	// +k8s:forbidden
	Pointer *bool `json:"pointer,omitempty" protobuf:"varint,2"`

	// +k8s:forbidden
	Map map[string]string `json:"map,omitempty" protobuf:"bytes,3"`

	// +k8s:forbidden
	Child *Child `json:"child,omitempty" protobuf:"bytes,4"`
}

type DefaultRoot struct {
	// +k8s:optional
	// +default=2
	NonZero int32 `json:"nonZero,omitempty" protobuf:"varint,1"`

	// +k8s:optional
	// +default=0
	// +k8s:minimum=1
	Zero int32 `json:"zero,omitempty" protobuf:"varint,2"`

	// +k8s:optional
	// +default=0
	Pointer *int32 `json:"pointer,omitempty" protobuf:"varint,3"`

	// +k8s:required
	// +default="a"
	Ignored string `json:"ignored,omitempty" protobuf:"bytes,4"`
}

// Upstream panics when a nil struct reaches the rules of its fields.
type UnguardedRoot struct {
	Child *Child `json:"child,omitempty" protobuf:"bytes,1"`
}

type DependentRoot struct {
	// +k8s:dependentRequired("value")
	// +k8s:dependentForbidden("all")
	Key *string `json:"key,omitempty" protobuf:"bytes,1"`

	Value string `json:"value,omitempty" protobuf:"bytes,2"`

	All []string `json:"all,omitempty" protobuf:"bytes,3"`
}

type Child struct {
	// +k8s:required
	Name string `json:"name,omitempty" protobuf:"bytes,1"`
}
