package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadUsageIsRefusedBeforeAnyRequest(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	broken := filepath.Join(dir, "broken")
	require.NoError(t, os.WriteFile(broken, []byte("clusters: 3"), 0o600))
	for want, args := range map[string][]string{
		"set KUBECONFIG":            nil,
		"is missing":                {"-kubeconfig", filepath.Join(dir, "none")},
		broken:                      {"-kubeconfig", broken},
		"must be positive":          {"-qps", "0"},
		`unexpected argument "run"`: {"run"},
	} {
		assert.ErrorContains(t, run(args), want)
	}
}
