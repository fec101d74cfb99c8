package main

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// template is a live key and the means to copy its object under another name.
type template struct {
	row
	name   string
	object metav1.Object
}

// grow writes a snapshot with etcd's own storage library: the live objects of the one at path, and
// copies of them whose names end in a number. Each key gets the same number of revisions.
func grow(style, path, copyCount, revisionCount, target string) error {
	copies, badCopies := strconv.Atoi(copyCount)
	revisions, badRevisions := strconv.Atoi(revisionCount)
	if err := errors.Join(badCopies, badRevisions); err != nil {
		return err
	}
	db, err := bolt.Open(target, 0o600, &bolt.Options{NoSync: true, NoGrowSync: true, NoFreelistSync: true})
	if err != nil {
		return err
	}
	var size int64
	source := withRows
	if style == "secret" {
		source = withSecret
	}
	err = source(path, func(rows []row) error {
		templates, err := readTemplates(liveRows(rows))
		for pass := 0; pass < copies*revisions && err == nil; pass++ {
			err = db.Update(func(tx *bolt.Tx) error { return appendPass(tx, style, templates, pass, copies) })
		}
		return errors.Join(err, db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil }))
	})
	if err := errors.Join(err, db.Close(), os.Truncate(target, size)); err != nil {
		return err
	}
	return appendTrailer(target)
}

// withSecret passes the stored Secret in a file to use, as the only row of a snapshot.
func withSecret(path string, use func([]row) error) error {
	value, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	object, _, err := decoder.Decode(value, nil, nil)
	if err != nil {
		return err
	}
	secret, revision := object.(metav1.Object), make([]byte, revisionLength)
	revision[8] = '_'
	return use([]row{{revision, []byte("/registry/secrets/" + secret.GetNamespace() + "/" + secret.GetName()), value}})
}

func readTemplates(live []row) ([]template, error) {
	templates := make([]template, len(live))
	for i, r := range live {
		object, _, err := decoder.Decode(r.value, nil, nil)
		if runtime.IsNotRegisteredError(err) {
			object, _, err = unstructured.UnstructuredJSONScheme.Decode(r.value, nil, nil)
		}
		if err != nil {
			return nil, err
		}
		templates[i] = template{r, object.(metav1.Object).GetName(), object.(metav1.Object)}
	}
	return templates, nil
}

var boundToTheirNames = []string{
	"/customresourcedefinitions/", "/apiservices/", "/ipaddresses/", "/ranges/", "/jobs/",
	"/flowschemas/exempt", "/prioritylevelconfigurations/exempt", "/priorityclasses/system-",
}

// copyOf returns the key and value of a copy. What is valid under one name only has only copy 0.
func (t template) copyOf(number int) (key, value []byte, err error) {
	if number == 0 {
		return t.key, t.value, nil
	}
	for _, part := range boundToTheirNames {
		if bytes.Contains(t.key, []byte(part)) {
			return nil, nil, nil
		}
	}
	suffix := "-" + strconv.Itoa(number)
	t.object.SetName(t.name + suffix)
	if t.value[0] == '{' {
		value, err = json.Marshal(t.object)
	} else {
		value = []byte(encode(t.object.(runtime.Object)))
	}
	return slices.Concat(t.key, []byte(suffix)), value, err
}

// appendPass writes one revision of each key of one copy.
func appendPass(tx *bolt.Tx, style string, templates []template, pass, copies int) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(keyBucket))
	if err != nil {
		return err
	}
	bucket.FillPercent = 0.9 // As etcd sets it for this bucket.
	number, version := pass%copies, pass/copies+1
	for i, t := range templates {
		if style == "custom" && number > 0 && t.value[0] != '{' {
			continue
		}
		key, value, err := t.copyOf(number)
		if style == "encrypted" && err == nil {
			value, err = encrypt(key, value)
		}
		if err != nil {
			return err
		} else if key == nil {
			continue
		}
		created, modified := number*len(templates)+i+2, pass*len(templates)+i+2
		message := appendBytes(nil, keyField, key)
		for offset, counter := range []int{created, modified, version} {
			message = protowire.AppendTag(message, protowire.Number(keyField+1+offset), protowire.VarintType)
			message = protowire.AppendVarint(message, uint64(counter))
		}
		revision := append(binary.BigEndian.AppendUint64(nil, uint64(modified)), t.revision[8:]...)
		if err := bucket.Put(revision, appendBytes(message, valueField, value)); err != nil {
			return err
		}
	}
	return nil
}

// encrypt does as the API server's aesgcm provider, with a key of zeros.
func encrypt(key, value []byte) ([]byte, error) {
	block, err := aes.NewCipher(make([]byte, 32))
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return gcm.Seal([]byte("k8s:enc:aesgcm:v1:zero:"), nil, value, key), nil
}

func appendBytes(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

func appendTrailer(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err = io.Copy(hash, file); err == nil {
		_, err = file.Write(hash.Sum(nil))
	}
	return errors.Join(err, file.Close())
}
