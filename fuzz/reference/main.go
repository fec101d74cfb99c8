package main
import (
_ "k8s.io/kubernetes/pkg/controlplane"
_ "k8s.io/apiextensions-apiserver/pkg/apiserver"
_ "go.etcd.io/bbolt"
)
func main(){}
