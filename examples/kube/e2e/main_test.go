//go:build linux

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

const fastQPS = 2000

// atExit holds what ends the things that tests share.
var atExit []func()

func TestMain(m *testing.M) {
	code := m.Run()
	for _, end := range atExit {
		end()
	}
	os.Exit(code)
}

// plane is a control plane with a stand-in kubelet, and the controller's RBAC.
type plane struct {
	*cluster.Cluster
	kubelet *cluster.Kubelet
	// account is the controller's ServiceAccount. No controller gets more.
	account *rest.Config
	stop    func()
}

func startPlane(qps int) (_ *plane, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	p := new(plane)
	if p.Cluster, err = cluster.Start(ctx, qps); err != nil {
		cancel()
		return nil, err
	}
	p.stop = func() { cancel(); _ = p.Stop() }
	_, applyErr := p.tryKubectl("apply", "-f", "../deploy/rbac.yaml")
	token, tokenErr := p.tryKubectl("create", "token", "controller", "-n", "jobplan", "--duration", "12h")
	p.account = &rest.Config{Host: p.Config.Host, TLSClientConfig: p.Config.TLSClientConfig, BearerToken: strings.TrimSpace(token)}
	p.kubelet, err = cluster.StartKubelet(ctx, p.Client)
	if err = errors.Join(applyErr, tokenErr, err); err != nil {
		p.stop()
	}
	return p, err
}

var sharedPlane = sync.OnceValues(func() (*plane, error) {
	p, err := startPlane(fastQPS)
	if err == nil {
		atExit = append(atExit, p.stop)
	}
	return p, err
})

var controllerProgram = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "jobplan-controller-")
	if err != nil {
		return "", err
	}
	atExit = append(atExit, func() { _ = os.RemoveAll(dir) })
	if out, err := exec.Command("go", "build", "-o", dir, "../cmd/controller").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return filepath.Join(dir, "controller"), nil
})

func needPrograms(t testing.TB) {
	t.Helper()
	err := cluster.Installed()
	if err != nil && os.Getenv("JOBPLAN_E2E") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
}

// setUp returns the shared plane. The test fails if a Job's status is refused during it.
func setUp(t *testing.T) *plane {
	t.Helper()
	needPrograms(t)
	p, err := sharedPlane()
	require.NoError(t, err)
	refused := func() int { return p.requests(t, `resource="jobs"`, `subresource="status"`, `code="422"`) }
	before := refused()
	t.Cleanup(func() { assert.Equal(t, before, refused(), "status writes refused as invalid") })
	return p
}

// requests returns how many requests the API server has answered with all those labels.
func (p *plane) requests(t testing.TB, labels ...string) int {
	t.Helper()
	text, err := p.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(context.Background())
	require.NoError(t, err)
	return sum(t, string(text), "apiserver_request_total", labels...)
}

// sum adds up those series of a counter that have all the labels.
func sum(t testing.TB, metrics, name string, labels ...string) (total int) {
	t.Helper()
	for line := range strings.Lines(metrics) {
		matches := strings.HasPrefix(line, name+"{")
		for _, label := range labels {
			matches = matches && (strings.Contains(line, "{"+label) || strings.Contains(line, ","+label))
		}
		if matches {
			n, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(t, err)
			total += int(n)
		}
	}
	return total
}

func (p *plane) tryKubectl(args ...string) (string, error) {
	own := []string{"--kubeconfig", p.Kubeconfig, "--cache-dir", filepath.Join(p.Dir, "kubectl")}
	out, err := exec.Command("kubectl", append(own, args...)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", args[0], err, out)
	}
	return string(out), err
}

func (p *plane) kubectl(t testing.TB, args ...string) string {
	t.Helper()
	out, err := p.tryKubectl(args...)
	require.NoError(t, err)
	return out
}

// launch starts a controller that ends with the test, and must have been refused nothing.
func launch(t testing.TB, config *rest.Config, args ...string) *cluster.Process {
	t.Helper()
	program, err := controllerProgram()
	require.NoError(t, err)
	dir := t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	require.NoError(t, cluster.WriteKubeconfig(kubeconfig, config))
	defaults := []string{"-kubeconfig", kubeconfig, "-leader-elect=false", "-qps", strconv.Itoa(fastQPS), "-burst", strconv.Itoa(cluster.Burst(fastQPS))}
	controller, err := cluster.StartProcess(filepath.Join(dir, "log"), program, append(defaults, args...)...)
	require.NoError(t, err)
	t.Cleanup(func() {
		controller.Kill()
		log := controller.Log()
		assert.Empty(t, alarming.FindString(log))
		if t.Failed() || *showLogs {
			t.Logf("the controller's log ends:\n%s", log[max(0, len(log)-8000):])
		}
	})
	return controller
}

// alarming finds a request that RBAC refused, a panic, or with GOFLAGS=-race a race.
var alarming = regexp.MustCompile(`(?i).*(jobplan:controller\S* cannot|cannot set blockOwnerDeletion|panic|data race).*`)

var showLogs = flag.Bool("logs", false, "show each controller's log")

// runController also waits until the controller is at work.
func runController(t testing.TB, config *rest.Config, args ...string) *cluster.Process {
	t.Helper()
	controller := launch(t, config, args...)
	awaitLog(t, controller, "Starting workers")
	return controller
}

func awaitLog(t testing.TB, p *cluster.Process, text string) {
	t.Helper()
	require.NoError(t, p.Await(t.Context(), func() error {
		if !strings.Contains(p.Log(), text) {
			return fmt.Errorf("it has not said %q", text)
		}
		return nil
	}))
}

// eventually waits long enough for a loaded machine.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(30 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting for %s", what)
	}
}
