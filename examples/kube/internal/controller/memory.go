package controller

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/seal"
	"github.com/jobplan/jobplan/selector"
)

// memory is what the controller knows of one Job beyond its caches.
type memory struct {
	key   key
	owner selector.Owner

	// Event handlers use these.
	size     atomic.Int64 // Pods in the last snapshot
	mayAdopt atomic.Bool  // a Pod without an owner may match

	// latest is the newest version of the Job with a sound ledger that was seen or written.
	latest    *batchv1.Job
	lastWrite time.Time
	toldFull  bool
	// batch is how many Pods may be created at once. It starts slowly.
	batch int
	// round counts the snapshots.
	round int

	// The requests of one batch share these.
	lock sync.Mutex
	// known has the names that must not be created again, and that the next snapshot
	// has to account for: those that were in the last, or were asked for since.
	known map[string]knowledge
	// written is the newest version of a Pod that the cache has to show before it is read.
	written string
	// doubtUntil, unless zero, says that a Pod may yet appear which no answer told of,
	// and when that can happen no more.
	doubtUntil time.Time
}

type knowledge struct {
	listedIn int  // the last round in which the Pod was live
	taken    bool // the Pod was another's, so it is not lost if it goes
}

// remember returns the memory of a Job, which it starts if there is none.
func (r *reconciler) remember(k key, object *batchv1.Job) (*memory, error) {
	r.mu.RLock()
	m := r.memories[k]
	r.mu.RUnlock()
	if m != nil && m.owner.UID == string(object.UID) {
		return m, nil
	}
	r.forget(k)
	spec, _ := kube.JobSpec(object) // bad extensions do not spoil the selector
	matcher, err := spec.Selector.Compile()
	if err != nil {
		return nil, fmt.Errorf("reading the selector: %w", err)
	}
	m = &memory{
		key: k, owner: selector.Owner{Namespace: k.Namespace, UID: string(object.UID), Selector: matcher},
		batch: 1, known: map[string]knowledge{},
	}
	m.mayAdopt.Store(true)
	if seal.Due(object) {
		// The controller before this one may have died with creations on their way.
		m.doubtUntil = r.tookOver.Add(r.settleTime)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memories[k] = m
	r.selectors.Add(m, matcher)
	return m, nil
}

func (r *reconciler) forget(k key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.memories[k]; m != nil {
		r.selectors.Remove(m)
		delete(r.memories, k)
	}
}

// newer returns the cached Job, unless that is behind the controller's own write.
func (m *memory) newer(cached *batchv1.Job) *batchv1.Job {
	if m.latest != nil && older(cached.ResourceVersion, m.latest.ResourceVersion) {
		return m.latest
	}
	return cached
}

// wrote notes a version of a Pod that the next snapshot must show.
func (m *memory) wrote(version string) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if older(m.written, version) {
		m.written = version
	}
}

// asked notes a name that has had its one Pod.
func (m *memory) asked(name string, taken bool) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.known[name] = knowledge{listedIn: m.round, taken: taken}
}

func (m *memory) doubt(until time.Time) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.doubtUntil = until
}

// dropSettled forgets the Pods that were no longer live in a snapshot whose plan is saved.
func (m *memory) dropSettled() {
	maps.DeleteFunc(m.known, func(_ string, k knowledge) bool { return k.listedIn < m.round })
}
