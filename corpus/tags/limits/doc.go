// +k8s:validation-gen=TypesWithSuffix=Root

// Package limits bounds numbers, lengths and sizes.
package limits

type NumberRoot struct {
	// +k8s:minimum=1
	// +k8s:maximum=65535
	Port int32 `json:"port,omitempty" protobuf:"varint,1"`

	// +k8s:minimum=-5
	// +k8s:maximum=5
	Offset *int64 `json:"offset,omitempty" protobuf:"varint,2"`

	// +k8s:maximum=10
	Size uint64 `json:"size,omitempty" protobuf:"varint,3"`

	Percent Percent `json:"percent,omitempty" protobuf:"bytes,4"`

	// +k8s:neq=0
	NotZero *int32 `json:"notZero,omitempty" protobuf:"varint,5"`

	// +k8s:neq=true
	NotTrue bool `json:"notTrue,omitempty" protobuf:"varint,6"`
}

// +k8s:minimum=0
// +k8s:maximum=100
type Percent int32

type TextRoot struct {
	// +k8s:maxLength=3
	Characters string `json:"characters,omitempty" protobuf:"bytes,1"`

	// +k8s:maxLength=1
	// +k8s:minLength=1
	Character *string `json:"character,omitempty" protobuf:"bytes,2"`

	// +k8s:maxBytes=4
	Bytes string `json:"bytes,omitempty" protobuf:"bytes,3"`

	// +k8s:maxBytes=1
	Byte string `json:"byte,omitempty" protobuf:"bytes,4"`

	// +k8s:minLength=3
	Long *string `json:"long,omitempty" protobuf:"bytes,5"`

	// +k8s:neq="none"
	Reserved string `json:"reserved,omitempty" protobuf:"bytes,6"`
}

type SizeRoot struct {
	// +k8s:maxItems=2
	// +k8s:eachVal=+k8s:minLength=1
	List []string `json:"list,omitempty" protobuf:"bytes,1"`

	// +k8s:optional
	// +k8s:maxItems=1
	Single []int32 `json:"single,omitempty" protobuf:"varint,2"`

	// +k8s:optional
	// +k8s:minItems=2
	// +k8s:eachVal=+k8s:minLength=1
	Pair []string `json:"pair,omitempty" protobuf:"bytes,3"`

	// +k8s:maxItems=2
	Bytes []byte `json:"bytes,omitempty" protobuf:"bytes,4"`

	// +k8s:maxProperties=1
	// +k8s:eachKey=+k8s:minLength=1
	Few map[string]string `json:"few,omitempty" protobuf:"bytes,5"`

	// +k8s:optional
	// +k8s:minProperties=2
	Many map[string]string `json:"many,omitempty" protobuf:"bytes,6"`
}
