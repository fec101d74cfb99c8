// +k8s:validation-gen=TypesWithSuffix=Root

// Package wrappers has the tags that take another tag, and the order that results.
package wrappers

type LifecycleRoot struct {
	// +k8s:alpha(since: "1.37")=+k8s:minimum=0
	Alpha int32 `json:"alpha,omitempty" protobuf:"varint,1"`

	// +k8s:beta(since: "1.37")=+k8s:minimum=0
	Beta int32 `json:"beta,omitempty" protobuf:"varint,2"`

	// +k8s:alpha=+k8s:maxItems=1
	// +k8s:eachVal=+k8s:minLength=1
	Shadowing []string `json:"shadowing,omitempty" protobuf:"bytes,3"`

	// +k8s:alpha=+k8s:optional
	Unmarked *Child `json:"unmarked,omitempty" protobuf:"bytes,4"`
}

type OptionRoot struct {
	// +k8s:ifEnabled(Strict)=+k8s:maxLength=1
	On string `json:"on,omitempty" protobuf:"bytes,1"`

	// +k8s:ifDisabled(Strict)=+k8s:forbidden
	// +k8s:ifEnabled(Strict)=+k8s:optional
	// +k8s:minimum=1
	Off *int32 `json:"off,omitempty" protobuf:"varint,2"`
}

type SubfieldRoot struct {
	// +k8s:subfield(name)=+k8s:maxLength=1
	// +k8s:subfield(count)=+k8s:required
	// +k8s:subfield(count)=+k8s:maximum=1
	Child Child `json:"child,omitempty" protobuf:"bytes,1"`

	// +k8s:eachVal=+k8s:subfield(count)=+k8s:optional
	// +k8s:eachVal=+k8s:subfield(name)=+k8s:neq="a"
	Each []Child `json:"each,omitempty" protobuf:"bytes,2"`
}

type OpaqueRoot struct {
	// +k8s:opaqueType
	// +k8s:subfield(name)=+k8s:maxLength=1
	Field Child `json:"field,omitempty" protobuf:"bytes,1"`

	// +k8s:eachVal=+k8s:opaqueType
	// +k8s:maxItems=1
	Elements []Child `json:"elements,omitempty" protobuf:"bytes,2"`
}

type InlineRoot struct {
	Child `json:",inline" protobuf:"bytes,1"`
}

type ForcedRoot struct {
	// +k8s:validateTrue
	// +k8s:validateTrueAlpha
	// +k8s:validateTrueBeta
	Passes string `json:"passes,omitempty" protobuf:"bytes,1"`

	// +k8s:optional
	// +k8s:validateFalse(cohort: "other")="second"
	// +k8s:validateFalse="first"
	Stops *string `json:"stops,omitempty" protobuf:"bytes,2"`
}

type Child struct {
	// +k8s:required
	Name string `json:"name,omitempty" protobuf:"bytes,1"`

	Count *int32 `json:"count,omitempty" protobuf:"varint,2"`
}
