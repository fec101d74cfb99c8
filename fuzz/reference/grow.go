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

// grow writes a snapshot with etcd's own storage library: the live objects of the one at path,
// once for each copy, under keys that end in the copy's number. Each key gets the same number of
// revisions.
func grow(path, copyCount, revisionCount, target string) error {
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
	err = withRows(path, func(rows []row) error {
		live := liveRows(rows)
		for pass := range copies * revisions {
			if err := db.Update(func(tx *bolt.Tx) error { return appendPass(tx, live, pass, copies) }); err != nil {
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

// appendPass writes one revision of each key of one copy.
func appendPass(tx *bolt.Tx, live []row, pass, copies int) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(keyBucket))
	if err != nil {
		return err
	}
	bucket.FillPercent = 0.9 // As etcd sets it for this bucket.
	copyNumber, version := pass%copies, pass/copies+1
	for i, r := range live {
		created, modified := copyNumber*len(live)+i+2, pass*len(live)+i+2
		message := appendBytes(nil, keyField, fmt.Appendf(nil, "%s-%d", r.key, copyNumber))
		for offset, value := range []int{created, modified, version} {
			message = protowire.AppendTag(message, protowire.Number(keyField+1+offset), protowire.VarintType)
			message = protowire.AppendVarint(message, uint64(value))
		}
		revision := append(binary.BigEndian.AppendUint64(nil, uint64(modified)), r.revision[8:]...)
		if err := bucket.Put(revision, appendBytes(message, valueField, r.value)); err != nil {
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
