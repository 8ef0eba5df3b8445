//go:build linux

package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

var killedRuns = flag.Int("killed-runs", 1, "runs in which the program is killed")

// This takes both cores, so it runs alone.
func TestKilledAtRandom(t *testing.T) {
	completions, longestLife := 200, 300*time.Millisecond
	if *long {
		completions, longestLife = 2000, 1500*time.Millisecond
	}
	shared := takePlane(t)
	for run := range 2 * *killedRuns {
		p := shared.testing([...]string{controller, taskOperator}[run%2])
		t.Run(fmt.Sprint(p.program, "/", run/2), func(t *testing.T) {
			s, random := p.scene(t), rand.New(rand.NewPCG(1, uint64(run)))
			mode := [...]string{"NonIndexed", "Indexed"}[(run+1)/2%2]
			s.start(succeed, "", fmt.Sprintf("parallelism: %d, completions: %d, backoffLimit: 0, completionMode: %s", completions/2, completions, mode))
			// The kills go on while the last Pods are released. Lives get longer, so that a slow machine gets there too.
			kills := 0
			eventually(t, "the last release", func() bool {
				process := p.run(t)
				time.Sleep(time.Duration(random.Int64N(int64(longestLife) * int64(1+kills/8))))
				process.Kill()
				kills++
				return kube.Finished(s.job()) && p.kubelet.Held(s.namespace) == 0
			})
			s.ends(completes(completions, 0, completions))
			assert.Len(t, s.listPods(), completions)
			t.Logf("%s: %d kills, %d Pods", mode, kills, p.kubelet.Created(s.namespace))
			s.clear()
		})
	}
}

// clear removes a finished Job and its Pods, which would slow down what comes later.
func (s *scene) clear() {
	s.t.Helper()
	require.NoError(s.t, s.pods.DeleteCollection(s.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.deleteJob(metav1.DeletePropagationBackground)
}

// link is a network between the program and the API server that can misbehave.
type link struct {
	// Locking one of these holds up the events of that kind.
	childEvents, ownerEvents sync.RWMutex
	// With late set, the next creation of a child gets no answer. The function that makes it is sent on late.
	late atomic.Pointer[chan func()]
	// These count the requests for one child in the scene.
	creations, lookups, patches atomic.Int64
}

// newLink has the program connect through a link from now on. children is their resource, such as pods.
func newLink(t *testing.T, s *scene, children string) *link {
	t.Helper()
	l, p, collection := new(link), s.plane, "/namespaces/"+s.namespace+"/"+children
	target, err := url.Parse(p.account.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(p.account)
	require.NoError(t, err)
	proxy.ModifyResponse = func(response *http.Response) error {
		if u := response.Request.URL; u.Query().Has("watch") {
			gate := &l.ownerEvents
			if strings.HasSuffix(u.Path, "/"+children) {
				gate = &l.childEvents
			}
			response.Body = gated{response.Body, gate}
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, collection+"/") {
			l.lookups.Add(1)
		}
		if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, collection+"/") {
			l.patches.Add(1)
		}
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, collection) {
			l.creations.Add(1)
			if late := l.late.Swap(nil); late != nil {
				body, _ := io.ReadAll(r.Body)
				again := r.Clone(context.Background())
				again.Body = io.NopCloser(bytes.NewReader(body))
				*late <- func() { proxy.ServeHTTP(httptest.NewRecorder(), again) }
				<-r.Context().Done()
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.account = &rest.Config{Host: server.URL}
	return l
}

type gated struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (g gated) Read(p []byte) (int, error) {
	n, err := g.ReadCloser.Read(p)
	g.gate.RLock()
	defer g.gate.RUnlock()
	return n, err
}

// hold locks a gate until the function that it returns is called, or the test ends.
func hold(t *testing.T, gate *sync.RWMutex) (release func()) {
	gate.Lock()
	release = sync.OnceFunc(gate.Unlock)
	t.Cleanup(release)
	return release
}

// lingering is long enough for a controller to do what it must not.
const lingering = 2500 * time.Millisecond

func TestALaggingPodCache(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		s := p.scene(t)
		l := newLink(t, s, "pods")
		p.run(t)
		release := hold(t, &l.childEvents)
		s.start(cluster.Stuck, "", "")
		eventually(t, "the Pod", func() bool { return p.kubelet.Created(s.namespace) == 1 })
		s.edit("spec: {activeDeadlineSeconds: 1}")
		time.Sleep(lingering)
		assert.False(t, kube.Finished(s.job()), "it finished while its Pod ran")

		release()
		s.awaitStatus("the deletion", func(status batchv1.JobStatus) bool { return *status.Terminating == 1 })
		s.exit(143, s.listPods()...)
		s.ends(outcome{"Failed", "DeadlineExceeded", 0, 1, 1})
		assert.EqualValues(t, 1, l.creations.Load())
	})
}

func TestANameThatIsTakenBeforeTheCacheShowsIt(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		s := p.scene(t)
		l := newLink(t, s, "pods")
		p.run(t)
		release := hold(t, &l.childEvents)
		s.takeFirstName()
		eventually(t, "the answer", func() bool { return l.lookups.Load() > 0 })
		release()
		s.ends(completes(1, 0, 2))
		assert.EqualValues(t, 2, l.creations.Load())
	})
}

func TestALaggingJobCache(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		s := p.scene(t)
		l := newLink(t, s, "pods")
		p.run(t)
		s.start(cluster.Run, "", "completions: 3")
		first := s.running(1)
		release := hold(t, &l.ownerEvents)
		s.exit(0, first...)
		second := s.running(1) // its own writes are enough to go on

		s.edit("spec: {suspend: true}")
		s.exit(0, second...)
		time.Sleep(lingering)
		release()
		assert.EqualValues(t, 2, s.awaitCondition(batchv1.JobSuspended).Status.Succeeded)
		assert.EqualValues(t, 2, l.creations.Load())
	})
}

// The Job is given up while the creation of its Pod has had no answer.
func TestACreationWithNoAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ crash, lands bool }{
		"lands after a timeout": {lands: true},
		"lands after a crash":   {lands: true, crash: true},
		"never lands":           {},
	} {
		test := func(t *testing.T, p *plane) {
			if p.program != controller && !c.crash && !*long {
				t.Skip("an operator's requests time out after 30 s: give -long")
			}
			s := p.scene(t)
			l, late := newLink(t, s, "pods"), make(chan func(), 1)
			l.late.Store(&late)
			process := p.run(t, "-request-timeout=4s")
			s.start(cluster.Stuck, "", "activeDeadlineSeconds: 1")
			land := <-late
			if c.crash {
				process.Kill()
				time.Sleep(time.Second) // till the deadline, or the next controller would create the Pod
				p.run(t)
			}
			require.False(t, kube.Finished(s.awaitCondition(batchv1.JobFailureTarget)), "it finished while a Pod could still appear")
			want := outcome{"Failed", "DeadlineExceeded", 0, 0, 0}
			if c.lands {
				land()
				eventually(t, "the deletion", func() bool { return s.listPods()[0].DeletionTimestamp != nil })
				s.exit(143, s.listPods()...)
				want.pods = 1
			}
			s.ends(want)
		}
		t.Run(name, func(t *testing.T) { forJobs(t, test) })
	}
}
