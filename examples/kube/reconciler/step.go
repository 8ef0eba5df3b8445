package reconciler

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/cronctl"
)

// memory is what a reconciler knows of one owner beyond its caches.
type memory struct {
	key  key
	size atomic.Int64 // its children in the cache

	// latest is the owner as it was last written, and when.
	latest    client.Object
	lastWrite time.Time
	// pending has the children that a step has to look at. One that has left stays until a
	// plan that accounts for it is saved.
	pending map[string]change
	// batch is how many children may be created at once. It starts slowly.
	batch int
	// pastTakeover says that any creations of an earlier leader have been allowed for.
	pastTakeover bool

	jobMemories map[string]*jobMemory // by Name
	sound       *batchv1.Job          // as it last was with a sound ledger
	cronJob     cronctl.CronJob

	// The requests of one batch share these.
	lock sync.Mutex
	// created has the children that were created, or found to exist, since the last snapshot.
	created []*child
	// written is the newest version of a child that the cache has to show before it is read.
	written string
	// doubtUntil, unless zero, says that a child may yet appear which no answer told of,
	// and when that can happen no more.
	doubtUntil time.Time
}

// step is one round of observing, deciding, saving and acting, for one owner.
type step struct {
	*reconciler
	*memory
	// object is the owner, and must not be changed. next is the copy that is to be saved.
	object, next client.Object
	// held says that something could not be decided on, and finished that nothing more will be.
	held, finished bool
}

func (r *reconciler) advance(ctx context.Context, k key, owner client.Object) error {
	known, ok := r.memories.Load(k)
	if !ok {
		known = &memory{key: k, batch: 1, pending: map[string]change{}, jobMemories: map[string]*jobMemory{}}
		r.memories.Store(k, known)
	}
	s := &step{reconciler: r, memory: known.(*memory), object: owner}
	if s.latest != nil && older(owner.GetResourceVersion(), s.latest.GetResourceVersion()) {
		s.object = s.latest
	}
	err := r.step(ctx, s)
	switch {
	case s.held || err != nil && !benign(err):
		return errors.Join(err, s.letGo(ctx))
	case err == nil && s.finished && s.size.Load() == 0:
		r.forget(k)
	}
	return err
}

func (r *reconciler) forget(k key) {
	if known, ok := r.memories.LoadAndDelete(k); ok {
		r.children.unfollow(k)
		for _, job := range known.(*memory).jobMemories {
			job.stopAdopting()
		}
	}
}

// unknownLag is longer than any owner lives.
const unknownLag = 100 * 365 * 24 * time.Hour

// observe adds to the pending children those that have changed, and returns the snapshot's
// lag. started says whether the status may have planned any children.
//
// No number of seconds bounds how far a cache lags. But a plan uses the lag only to
// conclude that a child which it does not see does not exist, and only the reconciler
// creates those. So the lag is zero once the cache has reached the version of the last
// one created. While a creation may be under way whose answer never came, the lag is
// unknown, and the plan concludes nothing.
func (s *step) observe(ctx context.Context, started bool) (lag time.Duration, err error) {
	if started && !s.pastTakeover {
		s.pastTakeover = true
		s.doubt(s.tookOver) // the leader before may have died with creations on their way
	}
	if err := s.endDoubt(ctx); err != nil {
		return 0, err
	}
	changes, total, err := s.children.changes(ctx, s.key, s.written)
	if err != nil {
		return 0, err
	}
	for _, c := range s.created {
		if _, shown := changes[c.Name]; !shown { // the cache does not keep it, or has missed all of its life
			changes[c.Name] = change{c, c.kept && c.owner == s.key}
		}
	}
	if len(s.pending) == 0 {
		s.pending = changes
	} else {
		maps.Copy(s.pending, changes)
	}
	s.created = nil
	s.size.Store(int64(total))
	if s.doubtUntil.IsZero() {
		return 0, nil
	}
	return unknownLag, nil
}

// doubt allows for a creation that was sent by then, and has had no answer.
func (s *step) doubt(sent time.Time) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.doubtUntil = sent.Add(s.options.RequestTimeout * 7 / 6)
}

// listing is the newest version that a namespace's children had at some time.
type listing struct {
	at      time.Time
	version string
}

// endDoubt asks the API server which children exist, once no more can appear. After a change
// of leader all owners ask at once, so those of a namespace share the answer.
func (s *step) endDoubt(ctx context.Context) error {
	if s.doubtUntil.IsZero() || time.Now().Before(s.doubtUntil) {
		return nil
	}
	entry, _ := s.listings.Get(s.key.Namespace)
	latest, _ := entry.(listing)
	if latest.at.Before(s.doubtUntil) {
		latest.at = time.Now()
		err := pager.New(s.lister(s.key.Namespace)).EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
			if version := object.(*child).ResourceVersion; older(latest.version, version) {
				latest.version = version
			}
			return nil
		})
		if err != nil {
			return err
		}
		s.listings.Add(s.key.Namespace, latest)
	}
	s.wrote(latest.version)
	s.doubtUntil = time.Time{}
	return nil
}

// wrote notes a version of a child that the next snapshot must show.
func (m *memory) wrote(version string) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if older(m.written, version) {
		m.written = version
	}
}

// wakeAt asks for a step at a plan's Wake, or when the lag is known again if that is sooner.
func (s *step) wakeAt(wake time.Time) {
	if !s.doubtUntil.IsZero() && s.doubtUntil.Before(wake) {
		wake = s.doubtUntil
	}
	if !wake.IsZero() {
		s.queue.AddAfter(s.key, time.Until(wake))
	}
}

// edit returns the copy of the owner that save stores.
func (s *step) edit() client.Object {
	if s.next == nil {
		s.next = s.object.DeepCopyObject().(client.Object)
	}
	return s.next
}

// save writes the edited status, on condition that nobody else has written.
func (s *step) save(ctx context.Context) error {
	defer urgent.begin()()
	next := s.edit()
	next.SetManagedFields(nil) // which leaves them as they are
	err := countWrite("status", s.api.Status().Update(ctx, next))
	switch {
	case err == nil:
		next.SetManagedFields(nil)
		s.object, s.next, s.latest, s.lastWrite, s.pastTakeover = next, nil, next, time.Now(), true
	case apierrors.IsNotFound(err):
		return errBehind
	case apierrors.IsInvalid(err):
		s.event(corev1.EventTypeWarning, "FailedUpdate", "Error saving the status: "+err.Error())
	}
	return err
}

// commit saves the edited owner if that changes it. Otherwise, before a creation, it makes sure that the owner is the latest.
func (s *step) commit(ctx context.Context, creates bool) error {
	switch {
	case !equality.Semantic.DeepEqual(s.object, s.next):
		return s.save(ctx)
	case creates:
		return s.confirm(ctx)
	}
	return nil
}

// deleteExpired deletes the owner, unless it has just been edited.
func (s *step) deleteExpired(ctx context.Context) error {
	unedited := client.Preconditions{ResourceVersion: new(s.object.GetResourceVersion())}
	return client.IgnoreNotFound(countWrite("expire", s.api.Delete(ctx, s.edit(), unedited, client.PropagationPolicy(metav1.DeletePropagationBackground))))
}

// confirm returns errBehind unless the owner is stored just as this step saw it.
func (s *step) confirm(ctx context.Context) error {
	fresh := empty(s.owner)
	err := s.api.Get(ctx, s.key.NamespacedName, fresh)
	if apierrors.IsNotFound(err) || err == nil && fresh.GetResourceVersion() != s.object.GetResourceVersion() {
		return errBehind
	}
	return err
}
