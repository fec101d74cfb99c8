// +k8s:validation-gen=TypesWithSuffix=Root

// Package odd has the types on which fuzzing found dv to differ. Its name is not its folder's.
package odd

// +k8s:supportsSubresource="/status"
type ServesStatusRoot struct {
	// +k8s:required
	Name string `json:"name" protobuf:"bytes,1"`
}

type EmbedsPointerRoot struct {
	*Embedded `json:",inline" protobuf:"bytes,1"`
}

type Embedded struct {
	// +k8s:required
	Name string `json:"name" protobuf:"bytes,1"`
}

// +k8s:maxItems=1
type ListRoot []string

// +k8s:subfield(outer)=+k8s:validateFalse="reached"
type BorrowsTwiceRoot struct {
	// +k8s:subfield(name)=+k8s:maxLength=1
	Outer Embedded `json:"outer" protobuf:"bytes,1"`
}
