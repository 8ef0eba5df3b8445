package main

import (
	"io"
	"net/http"
	"net/http/httptest"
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

func TestAClusterWithoutManagedByIsRefused(t *testing.T) {
	for want, answer := range map[string]string{
		"1.31.4": `{"gitVersion": "v1.31.4-eks-2d5f260"}`,
		"1.31":   `{"gitVersion": "v1.34.3", "emulationMajor": "1", "emulationMinor": "31"}`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) }))
		t.Cleanup(server.Close)
		kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
		text := "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + server.URL + "'}}]}"
		require.NoError(t, os.WriteFile(kubeconfig, []byte("# a cluster\n"+text), 0o600))
		assert.EqualError(t, run([]string{"-kubeconfig", kubeconfig}), "the cluster has Kubernetes "+want+", and a Job's managedBy needs 1.32 or later")
	}
}
