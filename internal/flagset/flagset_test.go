package flagset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/internal/flagset"
)

func TestString(t *testing.T) {
	for set, want := range map[uint32]string{0: "none", 2: "b", 5: "a|c", 1<<31 | 1: "a|0x80000000"} {
		assert.Equal(t, want, flagset.String(set, "a", "b", "c"))
	}
}
