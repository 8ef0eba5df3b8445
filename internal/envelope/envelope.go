// Package envelope turns a packed ledger into one line of text that shows damage: a version, a dot,
// and in unpadded base64 the bytes followed by their CRC-32. Users store this text.
package envelope

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// ErrDamaged is the error for text that Seal did not write.
var ErrDamaged = errors.New("the ledger is damaged: it was edited or cut short")

// Unreadable is the text of a ledger that could not be read, and the cause.
type Unreadable struct {
	Text string
	Err  error
}

// Seal returns the text for packed, to which it may append. The version has one digit.
func Seal(version int, packed []byte) string {
	packed = binary.BigEndian.AppendUint32(packed, crc32.ChecksumIEEE(packed))
	return strconv.Itoa(version) + "." + base64.RawURLEncoding.EncodeToString(packed)
}

// Capacity returns how many packed bytes fit in a text of that size. It is negative if not even an
// empty envelope does.
func Capacity(size int) int { return base64.RawURLEncoding.DecodedLen(size-len("1.")) - crc32.Size }

// Open is the reverse of Seal. It refuses damaged text, and a version after the newest.
func Open(newest int, text string) (version int, packed []byte, err error) {
	prefix, encoded, found := strings.Cut(text, ".")
	version, _ = strconv.Atoi(prefix)
	if found && (version < 1 || version > newest) {
		return 0, nil, fmt.Errorf("the ledger has format %.10q, and this release reads up to %d", prefix, newest)
	}
	packed, err = base64.RawURLEncoding.DecodeString(encoded)
	end := len(packed) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(packed[:end]) != binary.BigEndian.Uint32(packed[end:]) {
		return 0, nil, ErrDamaged
	}
	return version, packed[:end], nil
}

// Read parses a ledger's text unless that is empty, and keeps any text that cannot be parsed.
func Read[T any](text string, parse func(string) (*T, error)) (*T, Unreadable) {
	if text == "" {
		return nil, Unreadable{}
	}
	contents, err := parse(text)
	if err != nil {
		return nil, Unreadable{text, err}
	}
	return contents, Unreadable{}
}

// Describe says why a ledger has no contents.
func (u Unreadable) Describe() string {
	if u.Err != nil {
		return u.Err.Error()
	}
	return "the ledger is empty"
}
