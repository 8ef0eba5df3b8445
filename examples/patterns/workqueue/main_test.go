//go:build linux || darwin

package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFixedParallelismDrainsAQueueOfUnknownLength(t *testing.T) {
	items := strings.Split("abcdefghijklmnopqrst", "")
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, items))

	var peeled []string
	pods := map[string]bool{}
	for _, line := range regexp.MustCompile(`(\S+): "peeled (.*)"`).FindAllStringSubmatch(out.String(), -1) {
		pods[line[1]], peeled = true, append(peeled, line[2])
	}
	assert.ElementsMatch(t, items, peeled)
	assert.LessOrEqual(t, len(pods), 3)
	assert.Contains(t, out.String(), "peel is Complete: 3 workers")
}
