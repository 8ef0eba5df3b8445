//go:build linux || darwin

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOutsideManagerStampsJobsFromATemplate(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, []string{"apple", "$$(date); pear"}))
	assert.Regexp(t, `(?m)^peel-0-\S+: "peeled apple"$`, out.String())
	assert.Regexp(t, `(?m)^peel-1-\S+: "peeled \$\$\(date\); pear"$`, out.String())
	assert.Equal(t, 2, strings.Count(out.String(), "peeled"))
	assert.Contains(t, out.String(), "peel-0 is Complete\npeel-1 is Complete\n")
}
