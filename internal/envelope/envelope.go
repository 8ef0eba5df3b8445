// Package envelope turns a packed ledger into one line of text that shows damage: a version, a dot,
// and in unpadded base64 the bytes followed by their CRC-32. Users store this text.
package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// ErrDamaged is the error for text that Seal did not write.
var ErrDamaged = errors.New("the ledger is damaged: it was edited or cut short")

// Seal returns the text for packed, to which it may append.
func Seal(version string, packed []byte) []byte {
	packed = binary.BigEndian.AppendUint32(packed, crc32.ChecksumIEEE(packed))
	return base64.RawURLEncoding.AppendEncode([]byte(version+"."), packed)
}

// Capacity returns how many packed bytes fit in a text of that size. It is negative if not even an
// empty envelope does.
func Capacity(version string, size int) int {
	return base64.RawURLEncoding.DecodedLen(size-len(version+".")) - crc32.Size
}

// Open is the reverse of Seal. It refuses damaged text, and text of another version.
func Open(version string, text []byte) ([]byte, error) {
	found, encoded, ok := bytes.Cut(text, []byte("."))
	if ok && string(found) != version {
		return nil, fmt.Errorf("the ledger has format %.10q, and this release reads only %s", found, version)
	}
	packed, err := base64.RawURLEncoding.AppendDecode(nil, encoded)
	end := len(packed) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(packed[:end]) != binary.BigEndian.Uint32(packed[end:]) {
		return nil, ErrDamaged
	}
	return packed[:end], nil
}
