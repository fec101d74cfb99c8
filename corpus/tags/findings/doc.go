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
