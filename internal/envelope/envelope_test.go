package envelope_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/internal/envelope"
)

func TestOpenReadsOnlyWhatSealWrote(t *testing.T) {
	text := envelope.Seal(1, []byte("123456789"))
	assert.Equal(t, "1.MTIzNDU2Nzg5y_Q5Jg", text)
	version, packed, err := envelope.Open(2, text)
	require.NoError(t, err)
	assert.Equal(t, "123456789", string(packed))
	assert.Equal(t, 1, version)

	for i := range text {
		_, _, err = envelope.Open(1, text[:i])
		require.ErrorIs(t, err, envelope.ErrDamaged)
	}
	_, _, err = envelope.Open(2, "3"+text[1:])
	assert.ErrorContains(t, err, `format "3"`)
}

func TestCapacityIsTheMostThatFits(t *testing.T) {
	for size := 8; size < 40; size++ {
		n := envelope.Capacity(size)
		assert.LessOrEqual(t, len(envelope.Seal(1, make([]byte, n))), size)
		assert.Greater(t, len(envelope.Seal(1, make([]byte, n+1))), size)
	}
}
