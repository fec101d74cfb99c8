package main

import (
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	keyBucket = "key"
	// A row's own key is a revision, with one more byte if the row is a deletion.
	revisionLength = 17
	// The fields of etcd's KeyValue message.
	keyField, valueField = 1, 5
)

// row is a revision of a key. Its slices point into the mapped file.
type row struct {
	revision, key, value []byte
}

func (r row) deleted() bool { return len(r.revision) > revisionLength }

// withRows passes a snapshot's rows, oldest first, to use while the file is mapped.
func withRows(path string, use func([]row) error) error {
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer db.Close()
	return db.View(func(tx *bolt.Tx) error {
		bucket := tx.Bucket([]byte(keyBucket))
		if bucket == nil {
			return fmt.Errorf("%s has no %q bucket", path, keyBucket)
		}
		var rows []row
		err := bucket.ForEach(func(revision, message []byte) error {
			r, err := parseRow(revision, message)
			rows = append(rows, r)
			return err
		})
		if err != nil {
			return err
		}
		return use(rows)
	})
}

// parseRow copies nothing, unlike etcd's generated decoder, which would slow the peer down.
func parseRow(revision, message []byte) (row, error) {
	r := row{revision: revision}
	for len(message) > 0 {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			return r, errors.New("a row is damaged")
		}
		switch number {
		case keyField:
			r.key, _ = protowire.ConsumeBytes(message[1:])
		case valueField:
			r.value, _ = protowire.ConsumeBytes(message[1:])
		}
		message = message[length:]
	}
	return r, nil
}

// liveRows returns the last row of each key that is not deleted, in the order of the file.
func liveRows(rows []row) []row {
	seen := make(map[string]bool, len(rows)/2)
	var live []row
	for _, r := range slices.Backward(rows) {
		if !seen[string(r.key)] {
			seen[string(r.key)] = true
			if !r.deleted() {
				live = append(live, r)
			}
		}
	}
	slices.Reverse(live)
	return live
}
