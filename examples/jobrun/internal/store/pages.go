package store

import (
	"bytes"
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

// link points to a page. Unless that is a bucket's root, key is the page's first.
type link struct {
	page uint64
	key  []byte
}

// checkPages makes sure that the pages in use form a tree, and hold all that they point
// to. bbolt believes them, and so does its Check: one wrong bit can send either round
// in a circle until the memory is full, or make a later write spoil the records. It has
// no call that reads a page's elements without following them.
func checkPages(tx *bolt.Tx, file io.ReaderAt) error {
	pageSize := tx.DB().Info().PageSize
	data := make([]byte, tx.Size())
	if _, err := file.ReadAt(data, 0); err != nil {
		return errors.New("the file is cut short")
	}
	free, firstKeys := 0, map[uint64][]byte{}
	links := []link{{page: uint64(tx.Cursor().Bucket().Root())}}
	for id := 2; id*pageSize < len(data); id++ { // the first two have checksums
		info, err := tx.Page(id)
		if err != nil {
			return err
		}
		if info.Type == "free" {
			free++
			continue
		}
		page, size := data[id*pageSize:], (1+info.OverflowCount)*pageSize
		ok := size <= len(page)
		if ok && info.Type != "freelist" {
			firstKeys[uint64(id)], ok = readPage(page[:size], &links)
		}
		if !ok {
			return fmt.Errorf("page %d makes no sense", id)
		}
		id += info.OverflowCount
	}
	if free != tx.DB().Stats().FreePageN {
		return errors.New("its list of free pages is wrong")
	}
	for _, l := range links {
		if first, ok := firstKeys[l.page]; !ok || l.key != nil && !bytes.Equal(l.key, first) {
			return fmt.Errorf("page %d is out of place", l.page)
		}
		delete(firstKeys, l.page) // no second link may lead to it
	}
	return nil
}

// readPage adds a page's links, and returns its first key if all its keys and values lie within it.
func readPage(page []byte, links *[]link) (first []byte, ok bool) {
	order := binary.NativeEndian
	if len(page) < slotSize {
		return nil, false
	}
	kind, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	if kind != branchPage && kind != leafPage || kind == branchPage && count == 0 || (1+count)*slotSize > len(page) {
		return nil, false
	}
	for i := range count {
		element := page[(1+i)*slotSize:]
		field := func(n int) uint64 { return uint64(order.Uint32(element[4*n:])) }
		flags, offset, keySize, valueSize := field(0), field(1), field(2), field(3)
		if kind == branchPage { // a page's number takes the place of the last two
			flags, offset, keySize, valueSize = 0, field(0), field(1), 0
		}
		if offset+keySize+valueSize > uint64(len(element)) {
			return nil, false
		}
		key, value := element[offset:][:keySize], element[offset+keySize:][:valueSize]
		if i == 0 {
			first = key
		}
		switch {
		case kind == branchPage:
			*links = append(*links, link{order.Uint64(element[8:]), key})
		case flags&bucketElement == 0:
		case len(value) < slotSize:
			return nil, false
		case order.Uint64(value) != 0:
			*links = append(*links, link{page: order.Uint64(value)})
		default: // a small bucket holds its own page
			if _, ok := readPage(value[slotSize:], links); !ok {
				return nil, false
			}
		}
	}
	return first, true
}
