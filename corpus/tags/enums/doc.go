// +k8s:validation-gen=TypesWithSuffix=Root

// Package enums has enums whose members depend on options.
package enums

type EnumRoot struct {
	// +k8s:optional
	Value Protocol `json:"value,omitempty" protobuf:"bytes,1"`

	// +k8s:optional
	Pointer *Protocol `json:"pointer,omitempty" protobuf:"bytes,2"`

	List []Protocol `json:"list,omitempty" protobuf:"bytes,3"`

	Keys map[Protocol]bool `json:"keys,omitempty" protobuf:"bytes,4"`

	// +k8s:optional
	Gated *Tier `json:"gated,omitempty" protobuf:"bytes,5"`
}

// +k8s:enum
type Protocol string

const (
	UDP     Protocol = "UDP"
	TCP              = Protocol("TCP")
	Default Protocol = TCP

	// +k8s:enumExclude
	Retired Protocol = "IPX"
)

// +k8s:enum
type Tier string

const (
	Unset Tier = ""

	// +k8s:ifDisabled(Premium)=+k8s:enumExclude
	Gold Tier = "Gold"

	// +k8s:ifEnabled(Premium)=+k8s:enumExclude
	Free Tier = "Free"
)
