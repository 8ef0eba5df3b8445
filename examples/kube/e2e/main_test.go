//go:build linux

package e2e

import (
	"context"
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
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

const fastQPS = 2000

// Tests mostly wait, so several run at once. Each has a control plane to itself.
const mostPlanes = 4

var (
	long     = flag.Bool("long", false, "also run the tests that take minutes, and the others at their full size")
	patience = flag.Duration("patience", 3*time.Minute, "how long to wait for anything")
	showLogs = flag.Bool("logs", false, "show each program's log")

	// planes has the control planes that no test is using.
	planes = make(chan *plane, 64)
	// binaries is the directory of the programs under test.
	binaries string
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", strconv.Itoa(mostPlanes))
	log.SetLogger(klog.New(log.NullLogSink{}))
	code := m.Run()
	for range len(planes) {
		(<-planes).stop()
	}
	_ = os.RemoveAll(binaries)
	os.Exit(code)
}

// The programs under test. Each has a ServiceAccount of its name.
const (
	controller       = "controller"
	taskOperator     = "task-operator"
	cronTaskOperator = "crontask-operator"
	trainingOperator = "trainingrun-operator"
)

// programs has the name that each gives its first reconciler in its log.
var programs = map[string]string{controller: "job-pod", taskOperator: "task-pod", cronTaskOperator: "crontask-task", trainingOperator: "trainingrun-job"}

// plane is a control plane with a stand-in kubelet, and with the project's CRDs and RBAC.
type plane struct {
	*cluster.Cluster
	kubelet *cluster.Kubelet
	// typed is an administrator's client that knows the custom resources.
	typed  client.Client
	tokens map[string]string
	stop   func()

	// program is the one under test, and account how it connects. It gets no other rights.
	program string
	account *rest.Config
}

func startPlane(t testing.TB, qps int) *plane {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	started, err := cluster.Start(ctx, qps)
	p := &plane{Cluster: started, tokens: map[string]string{}, stop: func() { cancel(); _ = started.Stop() }}
	require.NoError(t, err)
	defer func() {
		if p.kubelet == nil {
			p.stop()
		}
	}()
	p.kubectl(t, "apply", "--warnings-as-errors", "-f", "../crd", "-f", "../deploy/rbac.yaml", "-f", "../deploy/operators-rbac.yaml", "-f", "testdata/experiments.yaml")
	for program := range programs {
		token, err := p.Client.CoreV1().ServiceAccounts("jobplan").CreateToken(ctx, program, &authenticationv1.TokenRequest{
			Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(12 * 3600))},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		p.tokens[program] = token.Status.Token
	}
	p.typed, err = client.New(p.jsonConfig(), client.Options{Scheme: testScheme, FieldValidation: metav1.FieldValidationStrict})
	require.NoError(t, err)
	for _, list := range []client.ObjectList{new(v1.TaskList), new(v1.CronTaskList), new(v1.CronJobList), new(v1.TrainingRunList), new(ExperimentList)} {
		eventually(t, "discovery", func() bool { return p.typed.List(ctx, list) == nil })
	}
	p.kubelet, err = cluster.StartKubelet(ctx, p.Client)
	require.NoError(t, err)
	return p.testing(controller)
}

var testScheme = func() *runtime.Scheme {
	types := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(types))
	v1.AddToScheme(types)
	types.AddKnownTypes(v1.GroupVersion, new(Experiment), new(ExperimentList))
	return types
}()

// jsonConfig is the administrator's, for custom resources, which have no protobuf.
func (p *plane) jsonConfig() *rest.Config {
	config := rest.CopyConfig(p.Config)
	config.ContentType = ""
	return config
}

// testing returns a view of the plane in which another program is under test.
func (p *plane) testing(program string) *plane {
	view := *p
	view.program = program
	view.account = &rest.Config{Host: p.Config.Host, TLSClientConfig: p.Config.TLSClientConfig, BearerToken: p.tokens[program]}
	return &view
}

var build = sync.OnceValue(func() (err error) {
	binaries, err = os.MkdirTemp("", "jobplan-programs-")
	if err != nil {
		return err
	}
	out, err := exec.Command("go", "build", "-o", binaries, "../cmd/"+controller, "../cmd/"+taskOperator, "../cmd/"+cronTaskOperator, "../cmd/"+trainingOperator).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

func needPrograms(t testing.TB) {
	t.Helper()
	err := cluster.Installed()
	if err != nil && os.Getenv("JOBPLAN_E2E") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
}

// setUp has a test of the controller run beside others.
func setUp(t *testing.T) *plane {
	t.Helper()
	t.Parallel()
	return takePlane(t)
}

// takePlane lends a plane to a test, which fails if a status is refused as invalid.
func takePlane(t *testing.T) (p *plane) {
	t.Helper()
	needPrograms(t)
	select {
	case p = <-planes:
	default:
		p = startPlane(t, fastQPS)
	}
	t.Cleanup(func() { planes <- p })
	refused := func() int { return p.requests(t, `subresource="status"`, `verb="PUT"`, `code="422"`) }
	before := refused()
	t.Cleanup(func() { assert.Equal(t, before, refused(), "status writes refused as invalid") })
	return p.testing(controller)
}

// forJobs runs a test on batch/v1 Jobs under the controller, and on Tasks under their operator.
func forJobs(t *testing.T, test func(*testing.T, *plane)) {
	t.Helper()
	forPrograms(t, test, controller, taskOperator)
}

func forPrograms(t *testing.T, test func(*testing.T, *plane), names ...string) {
	t.Helper()
	t.Parallel()
	for _, program := range names {
		t.Run(program, func(t *testing.T) { test(t, setUp(t).testing(program)) })
	}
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

// launch starts the program, which ends with the test, and must have been refused nothing.
// Only the controller takes arguments.
func (p *plane) launch(t testing.TB, args ...string) *cluster.Process {
	t.Helper()
	require.NoError(t, build())
	return p.launchFile(t, filepath.Join(binaries, p.program), args...)
}

func (p *plane) launchFile(t testing.TB, file string, args ...string) *cluster.Process {
	t.Helper()
	dir := t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	require.NoError(t, cluster.WriteKubeconfig(kubeconfig, p.account))
	command := []string{"KUBECONFIG=" + kubeconfig, file}
	if p.program == controller {
		command = append(command, "-leader-elect=false", "-qps", strconv.Itoa(fastQPS), "-burst", strconv.Itoa(cluster.Burst(fastQPS)))
		command = append(command, args...)
	}
	process, err := cluster.StartProcess(filepath.Join(dir, "log"), "env", command...)
	require.NoError(t, err)
	t.Cleanup(func() {
		process.Kill()
		log := process.Log()
		assert.Empty(t, alarming.FindString(log))
		if t.Failed() || *showLogs {
			t.Logf("the log of %s ends:\n%s", p.program, log[max(0, len(log)-8000):])
		}
	})
	return process
}

// alarming finds a request that RBAC refused, a panic, or with GOFLAGS=-race a race.
var alarming = regexp.MustCompile(`(?i).*(serviceaccount:jobplan:\S* cannot|cannot set blockOwnerDeletion|panic|data race).*`)

// run also waits until the program is at work. An operator need not wait for the Lease of one that was killed.
func (p *plane) run(t testing.TB, args ...string) *cluster.Process {
	t.Helper()
	if p.program != controller {
		lease := strings.TrimSuffix(p.program, "-operator") + "s"
		require.NoError(t, client.IgnoreNotFound(p.Client.CoordinationV1().Leases("jobplan").Delete(t.Context(), lease, metav1.DeleteOptions{})))
	}
	process := p.launch(t, args...)
	awaitLog(t, process, `"Starting workers" controller="`+programs[p.program])
	return process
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
	for deadline := time.Now().Add(*patience); !holds(); time.Sleep(30 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting for %s", what)
	}
}
