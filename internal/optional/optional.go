// Package optional handles the fields of a spec that are pointers because they can be left out.
package optional

import (
	"bytes"
	"encoding/json"
)

// Or returns the field's value, or the fallback if it is nil.
func Or[T any](field *T, fallback T) T {
	if field == nil {
		return fallback
	}
	return *field
}

// Equal reports whether both fields are nil, or have the same value.
func Equal[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

// SameJSON compares parts of a spec as they are stored, where an empty list is the same as none.
func SameJSON[T any](a, b T) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

// Unshare points each field at a copy of its value.
func Unshare[T any](fields ...**T) {
	for _, field := range fields {
		if *field != nil {
			value := **field
			*field = &value
		}
	}
}

// DeepCopy returns the copy that copyInto makes of a value, or nil for nil.
func DeepCopy[T any](in *T, copyInto func(in, out *T)) *T {
	if in == nil {
		return nil
	}
	out := new(T)
	copyInto(in, out)
	return out
}
