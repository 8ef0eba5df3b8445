package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	bolt "go.etcd.io/bbolt"
)

// The parts of bbolt's file format that say where things are.
const (
	// A page's header, each of its elements and a bucket's header all have this size.
	slotSize = 16

	branchPage, leafPage = 1, 2
	bucketElement        = 1
)

// checkPages makes sure that the pages in use form a tree, and hold all that they point
// to. bbolt believes them, and so does its Check: one wrong bit can send either round
// in a circle until the memory is full.
func checkPages(tx *bolt.Tx, file io.ReaderAt) error {
	pageSize := tx.DB().Info().PageSize
	data := make([]byte, tx.Size())
	if _, err := file.ReadAt(data, 0); err != nil {
		return errors.New("the file is cut short")
	}
	unclaimed, claims := map[uint64]bool{}, []uint64{uint64(tx.Cursor().Bucket().Root())}
	for id := 2; id*pageSize < len(data); id++ { // the first two have checksums
		info, err := tx.Page(id)
		if err != nil {
			return err
		}
		if info.Type == "free" {
			continue
		}
		page, size := data[id*pageSize:], (1+info.OverflowCount)*pageSize
		unclaimed[uint64(id)] = info.Type != "freelist"
		if size > len(page) || info.Type != "freelist" && !wellFormed(page[:size], &claims) {
			return fmt.Errorf("page %d makes no sense", id)
		}
		id += info.OverflowCount
	}
	for _, id := range claims {
		if !unclaimed[id] {
			return fmt.Errorf("page %d is out of place", id)
		}
		delete(unclaimed, id)
	}
	return nil
}

// wellFormed reports whether a page's keys and values lie within it, and adds the pages
// that it points to to claims.
func wellFormed(page []byte, claims *[]uint64) bool {
	order := binary.NativeEndian
	if len(page) < slotSize {
		return false
	}
	kind, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	if kind != branchPage && kind != leafPage || (1+count)*slotSize > len(page) {
		return false
	}
	for i := range count {
		element := page[(1+i)*slotSize:]
		field := func(n int) uint64 { return uint64(order.Uint32(element[4*n:])) }
		if kind == branchPage { // a key's offset and length, and a page
			if field(0)+field(1) > uint64(len(element)) {
				return false
			}
			*claims = append(*claims, order.Uint64(element[8:]))
			continue
		}
		// Flags, a key's offset and length, and the length of the value behind it.
		from, to := field(1)+field(2), field(1)+field(2)+field(3)
		switch {
		case to > uint64(len(element)):
			return false
		case field(0)&bucketElement == 0:
		case to-from < slotSize:
			return false
		case order.Uint64(element[from:]) != 0:
			*claims = append(*claims, order.Uint64(element[from:]))
		case !wellFormed(element[from+slotSize:to], claims): // a small bucket holds its own page
			return false
		}
	}
	return true
}
