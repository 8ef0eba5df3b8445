package printable_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/internal/printable"
)

func TestTextQuotesOnlyWhatDoesNotPrint(t *testing.T) {
	for text, want := range map[string]string{`a "b" é`: `a "b" é`, "a\nb": `"a\nb"`, "\x1b[2J": `"\x1b[2J"`, "\x9b": `"\x9b"`} {
		assert.Equal(t, want, printable.Text(text))
	}
}
