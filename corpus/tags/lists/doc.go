// +k8s:validation-gen=TypesWithSuffix=Root

// Package lists has each kind of list, and the tags that reach into lists and maps.
package lists

type UniqueRoot struct {
	// +k8s:listType=set
	Set []string `json:"set,omitempty" protobuf:"bytes,1"`

	// +k8s:listType=set
	StructSet []Port `json:"structSet,omitempty" protobuf:"bytes,2"`

	// +k8s:listType=map
	// +k8s:listMapKey=name
	Map []Port `json:"map,omitempty" protobuf:"bytes,3"`

	// +k8s:listType=map
	// +k8s:listMapKey=name
	// +k8s:listMapKey=number
	Compound []Port `json:"compound,omitempty" protobuf:"bytes,4"`

	// +k8s:listType=atomic
	// +k8s:unique=set
	AtomicSet []int32 `json:"atomicSet,omitempty" protobuf:"varint,5"`

	// +k8s:listType=atomic
	// +k8s:unique=map
	// +k8s:listMapKey=name
	AtomicMap []Port `json:"atomicMap,omitempty" protobuf:"bytes,6"`

	// +k8s:listType=map
	// +k8s:listMapKey=name
	// +k8s:customUnique
	Custom []Port `json:"custom,omitempty" protobuf:"bytes,7"`

	// +k8s:listType=atomic
	Atomic []Port `json:"atomic,omitempty" protobuf:"bytes,8"`

	Named Ports `json:"named,omitempty" protobuf:"bytes,9"`
}

// +k8s:listType=map
// +k8s:listMapKey=name
type Ports []Port

type EachRoot struct {
	// +k8s:eachVal=+k8s:maxLength=1
	// +k8s:eachVal=+k8s:neq="a"
	List []string `json:"list,omitempty" protobuf:"bytes,1"`

	// +k8s:eachKey=+k8s:maxLength=1
	// +k8s:eachVal=+k8s:maximum=1
	Map map[string]int32 `json:"map,omitempty" protobuf:"bytes,2"`

	Structs map[string]Port `json:"structs,omitempty" protobuf:"bytes,3"`

	Pointers []*Port `json:"pointers,omitempty" protobuf:"bytes,4"`
}

type ItemRoot struct {
	// +k8s:listType=map
	// +k8s:listMapKey=name
	// +k8s:item(name: "a")=+k8s:subfield(weight)=+k8s:minimum=1
	// +k8s:item(name: "b")=+k8s:immutable
	ByName []Port `json:"byName,omitempty" protobuf:"bytes,1"`

	// +k8s:listType=map
	// +k8s:listMapKey=name
	// +k8s:listMapKey=number
	// +k8s:item(name: "a", number: 1)=+k8s:subfield(weight)=+k8s:forbidden
	ByBoth []Port `json:"byBoth,omitempty" protobuf:"bytes,2"`
}

type Port struct {
	Name string `json:"name,omitempty" protobuf:"bytes,1"`

	Number *int32 `json:"number,omitempty" protobuf:"varint,2"`

	// +k8s:maximum=1
	Weight int32 `json:"weight,omitempty" protobuf:"varint,3"`
}
