// +k8s:validation-gen=TypesWithSuffix=Root

// Package unions has unions of fields and of items, and modes.
package unions

type PlainRoot struct {
	// +k8s:unionMember
	Text string `json:"text,omitempty" protobuf:"bytes,1"`

	// +k8s:unionMember
	Pointer *int32 `json:"pointer,omitempty" protobuf:"varint,2"`

	// +k8s:unionMember
	List []string `json:"list,omitempty" protobuf:"bytes,3"`
}

type DiscriminatedRoot struct {
	// +k8s:unionDiscriminator
	Kind string `json:"kind,omitempty" protobuf:"bytes,1"`

	// +k8s:unionMember
	Disk *int32 `json:"disk,omitempty" protobuf:"varint,2"`

	// +k8s:unionMember(memberName: "Network")
	Net *int32 `json:"net,omitempty" protobuf:"varint,3"`
}

type NamedRoot struct {
	// +k8s:unionMember(union: "latitude")
	North *bool `json:"north,omitempty" protobuf:"varint,1"`

	// +k8s:unionMember(union: "latitude")
	South *bool `json:"south,omitempty" protobuf:"varint,2"`

	// +k8s:zeroOrOneOfMember(union: "longitude")
	East *bool `json:"east,omitempty" protobuf:"varint,3"`

	// +k8s:zeroOrOneOfMember(union: "longitude")
	West *bool `json:"west,omitempty" protobuf:"varint,4"`
}

type ItemRoot struct {
	// +k8s:listType=map
	// +k8s:listMapKey=type
	// +k8s:item(type: "a")=+k8s:unionMember
	// +k8s:item(type: "b")=+k8s:unionMember
	Exactly []Condition `json:"exactly,omitempty" protobuf:"bytes,1"`

	// +k8s:listType=map
	// +k8s:listMapKey=type
	// +k8s:item(type: "b")=+k8s:zeroOrOneOfMember
	// +k8s:item(type: "a")=+k8s:zeroOrOneOfMember
	AtMost []Condition `json:"atMost,omitempty" protobuf:"bytes,2"`
}

type Condition struct {
	Type string `json:"type,omitempty" protobuf:"bytes,1"`
}

type ModeRoot struct {
	// +k8s:modeDiscriminator
	Mode string `json:"mode,omitempty" protobuf:"bytes,1"`

	// +k8s:ifMode("a")=+k8s:required
	// +k8s:ifMode("a")=+k8s:minimum=1
	// +k8s:ifMode("b")=+k8s:optional
	Limit *int32 `json:"limit,omitempty" protobuf:"varint,2"`

	// +k8s:beta(since: "1.37")=+k8s:ifMode("b")=+k8s:maxLength=1
	Note string `json:"note,omitempty" protobuf:"bytes,3"`

	// +k8s:modeDiscriminator(modality: "tls")
	Secure bool `json:"secure,omitempty" protobuf:"varint,4"`

	// +k8s:ifMode(modality: "tls", mode: "true")=+k8s:required
	Key string `json:"key,omitempty" protobuf:"bytes,5"`
}
