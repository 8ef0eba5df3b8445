// Package flagset handles the sets of bits that the test kits let users choose from.
package flagset

import (
	"fmt"
	"iter"
	"math/bits"
	"strings"
)

// Each yields the members of a set, lowest first.
func Each[S ~uint32](set S) iter.Seq[S] {
	return func(yield func(S) bool) {
		for rest := set; rest != 0 && yield(rest&-rest); {
			rest &= rest - 1
		}
	}
}

// String joins the names of a set's members with |. The first name is that of bit 0.
func String[S ~uint32](set S, names ...string) string {
	if set == 0 {
		return "none"
	}
	var members []string
	for member := range Each(set) {
		if bit := bits.TrailingZeros32(uint32(member)); bit < len(names) {
			members = append(members, names[bit])
		} else {
			members = append(members, fmt.Sprintf("%#x", uint32(member)))
		}
	}
	return strings.Join(members, "|")
}
