package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"syscall"

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	restclient "k8s.io/client-go/rest"
	"k8s.io/kubernetes/pkg/kubeapiserver"
)

// relay puts requests to a real server as dry runs, to check the oracle. It writes each old object
// straight to etcd, since the server would not store one that is invalid.
type relay struct {
	etcd   *clientv3.Client
	client *http.Client
	server string
}

func newRelay(etcd, server, certificate, token string) *relay {
	config := &restclient.Config{Host: server, BearerToken: token, TLSClientConfig: restclient.TLSClientConfig{CAFile: certificate}}
	return &relay{must(clientv3.NewFromURL(etcd)), must(restclient.HTTPClientFor(config)), server}
}

// needsCluster matches the refusals that depend on what else the cluster holds.
var needsCluster = regexp.MustCompile(`failed to allocate IP|admin access|the object has been modified`)

func (s *relay) judge(r *request, _ bool) (a answer) {
	var identity metav1.PartialObjectMetadata
	if object, kind, err := decoder.Decode(r.object, nil, nil); err == nil {
		identity.SetGroupVersionKind(*kind)
		identity.Name, identity.Namespace = metaOf(object).GetName(), metaOf(object).GetNamespace()
	} else {
		// What can be read is enough to find the URL.
		_ = json.Unmarshal(r.object, &identity)
	}
	served := resources()[identity.GroupVersionKind()]
	served.place(&identity)
	if judge(r, false).outcome == impossible || len(pathvalidation.IsValidPathSegmentName(identity.Namespace)) > 0 {
		return answer{outcome: impossible}
	}
	// The server's own controllers watch these, and stop the server at some invalid ones.
	if r.operation != create && served.isDelegated() && !judge(&request{object: r.old}, false).isAcceptance() {
		return answer{outcome: impossible}
	}
	method, body, location := http.MethodPost, r.object, served.url(identity.Namespace)
	if r.operation != create {
		method, location = http.MethodPut, location+"/"+url.PathEscape(identity.Name)
		revision, restore, err := s.plant(served.key(&identity), amend(r.old, served, ""))
		if err != nil {
			return answer{outcome: impossible, reason: err.Error()}
		}
		defer restore()
		body = amend(body, served, revision)
	}
	if r.operation == updateStatus {
		location += "/status"
	}
	err := s.send(method, location, body)
	if err != nil && needsCluster.MatchString(err.Error()) {
		return answer{outcome: impossible, reason: err.Error()}
	}
	// The server looks for an object of the same name only once it has found this one valid.
	if !apierrors.IsAlreadyExists(err) {
		a.refuse(err)
	}
	return a
}

func (r *resource) url(namespace string) string {
	location := "/apis/" + r.kind.GroupVersion().String()
	if r.kind.Group == "" {
		location = "/api/v1"
	}
	if namespace != "" {
		location += "/namespaces/" + url.PathEscape(namespace)
	}
	return location + "/" + r.plural
}

func (r *resource) key(meta metav1.Object) string {
	prefix := cmp.Or(kubeapiserver.SpecialDefaultResourcePrefixes[r.store.DefaultQualifiedResource], r.plural)
	if r.isDelegated() {
		prefix = r.kind.Group + "/" + prefix
	}
	return path.Join("/registry", prefix, meta.GetNamespace(), meta.GetName())
}

// plant stores a value, and returns its revision and a function that puts back what was there.
func (s *relay) plant(key string, value []byte) (string, func(), error) {
	ctx := context.Background()
	put, err := s.etcd.Put(ctx, key, string(value), clientv3.WithPrevKV())
	if err != nil {
		return "", nil, err
	}
	return strconv.FormatInt(put.Header.Revision, 10), func() {
		if put.PrevKv != nil {
			must(s.etcd.Put(ctx, key, string(put.PrevKv.Value)))
		} else {
			must(s.etcd.Delete(ctx, key))
		}
	}, nil
}

func isProtobuf(data []byte) bool { return bytes.HasPrefix(data, []byte("k8s\x00")) }

// amend sets an object's namespace and resource version, and changes nothing else.
func amend(data []byte, served *resource, revision string) []byte {
	edit := func(meta metav1.Object) {
		served.place(meta)
		meta.SetResourceVersion(revision)
	}
	if isProtobuf(data) {
		object := must(runtime.Decode(decoder, data))
		edit(metaOf(object))
		return must(runtime.Encode(protobuf.NewSerializer(scheme, scheme), object))
	}
	var object unstructured.Unstructured
	must(0, utiljson.Unmarshal(data, &object.Object))
	edit(&object)
	return must(json.Marshal(object.Object))
}

func (s *relay) send(method, location string, body []byte) error {
	request := must(http.NewRequest(method, s.server+location+"?dryRun=All&fieldValidation=Ignore", bytes.NewReader(body)))
	request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	if isProtobuf(body) {
		request.Header.Set("Content-Type", runtime.ContentTypeProtobuf)
	}
	response, err := s.client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		panic(err)
	} else if err != nil {
		// The server drops the connection when a handler panics.
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode < 300 {
		return err
	}
	var status apierrors.StatusError
	if json.Unmarshal(text, &status.ErrStatus) != nil {
		return errors.New(string(text))
	}
	return &status
}
