package main

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"
)

// grow writes a snapshot with etcd's own storage library: the history of the one at path, once
// for each copy, under keys that end in the copy's number.
func grow(path, count, target string) error {
	copies, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	db, err := bolt.Open(target, 0o600, &bolt.Options{NoSync: true, NoGrowSync: true, NoFreelistSync: true})
	if err != nil {
		return err
	}
	var size int64
	err = withRows(path, func(rows []row) error {
		for n := range copies {
			if err := db.Update(func(tx *bolt.Tx) error { return appendCopy(tx, rows, n) }); err != nil {
				return err
			}
		}
		return db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil })
	})
	if err := errors.Join(err, db.Close(), os.Truncate(target, size)); err != nil {
		return err
	}
	return appendTrailer(target)
}

func appendCopy(tx *bolt.Tx, rows []row, n int) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(keyBucket))
	if err != nil {
		return err
	}
	bucket.FillPercent = 0.9 // As etcd sets it for this bucket.
	for i, r := range rows {
		revision := uint64(n*len(rows) + i + 2)
		message := appendBytes(nil, keyField, fmt.Appendf(nil, "%s-%d", r.key, n))
		if !r.deleted() {
			// create_revision, mod_revision and version.
			for offset, value := range []uint64{revision, revision, 1} {
				message = protowire.AppendTag(message, protowire.Number(2+offset), protowire.VarintType)
				message = protowire.AppendVarint(message, value)
			}
			message = appendBytes(message, valueField, r.value)
		}
		if err := bucket.Put(append(binary.BigEndian.AppendUint64(nil, revision), r.revision[8:]...), message); err != nil {
			return err
		}
	}
	return nil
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
