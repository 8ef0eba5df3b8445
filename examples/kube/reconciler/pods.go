package reconciler

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/selector"
)

// jobMemory is what is kept of one Job between steps.
type jobMemory struct {
	owner    key
	pods     kube.Pods
	toldFull bool

	// selector is compiled from spec, and filed with the adopters.
	spec     *selector.Spec
	selector selector.Selector
	adopters *adopters
	// mayAdopt says that a Pod without a controller may match.
	mayAdopt atomic.Bool
}

// forgetUnlisted drops the Jobs that the owner no longer has, and has their Pods looked at.
func (s jobStep) forgetUnlisted() {
	for name, m := range s.jobMemories {
		if s.byName[name] != nil {
			continue
		}
		m.stopAdopting()
		delete(s.jobMemories, name)
		for _, c := range s.children.of(s.key) {
			if c.job == name {
				s.pending[c.Name] = change{c, false}
			}
		}
	}
}

// updatePods puts the pending Pods into the snapshots of their Jobs. It returns those that
// are of no Job, and have yet to be removed.
func (s jobStep) updatePods() (unlisted []*child) {
	for _, c := range s.pending {
		switch j := s.byName[c.job]; {
		case j == nil && !c.left(s.key) && (c.needsRelease() || !c.ended() && c.DeletionTimestamp == nil && !c.deleted):
			unlisted = append(unlisted, c.child)
		case j != nil && j.fault == nil:
			pod := c.pod
			if c.gone {
				pod = pod.Gone(time.Now())
			}
			pod.Released, pod.Disowned = c.finalizer == "" || c.left(s.key), c.owner != s.key
			j.pods.Put(&j.Job, pod)
		}
	}
	return unlisted
}

// dropPending forgets the pending Pods that the saved plans have dealt with.
func (s jobStep) dropPending() {
	rest := map[string]change{} // a map that was large stays slow to go through
	for name, c := range s.pending {
		switch j := s.byName[c.job]; {
		case j != nil && j.fault != nil, !c.left(s.key) && (j == nil || c.startNote != ""):
			rest[name] = c
		case j != nil && c.left(s.key):
			j.pods.Remove(name)
		}
	}
	s.pending = rest
}

// remove stops and releases the Pods of Jobs that are no more.
func (s jobStep) remove(ctx context.Context, pods []*child) error {
	var deletions []jobctl.Deletion
	for _, c := range pods {
		if !c.ended() {
			deletions = append(deletions, jobctl.Deletion{Name: c.Name, Reason: "JobRemoved"})
		}
	}
	if err := s.delete(ctx, deletions); err != nil {
		return err
	}
	return s.releaseNow(ctx, pods)
}

// noteStarts writes on Pods when they started, before they forget it.
func (s jobStep) noteStarts(ctx context.Context) error {
	var pods []*child
	for _, c := range s.pending {
		if j := s.byName[c.job]; j != nil && j.fault == nil && j.Spec.Extensions.RunTimeoutSeconds != nil && c.startNote != "" && !c.deleted && !c.patched {
			pods = append(pods, c.child)
		}
	}
	return inBatches(pods, new(widestBatch), func(c *child) error {
		return s.patchOnce(ctx, "annotate", c, func(meta *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(meta, kube.StartedAnnotation, c.startNote) })
	})
}

// claim adopts the Pods that match a Job and have no controller, and gives up those that have
// stopped matching. It returns errAgain if there were any.
func (s jobStep) claim(ctx context.Context) error {
	type move struct {
		*child
		adopter *job // nil if the Pod is given up
	}
	var moves []move
	claims := func(j *job) bool { return j != nil && j.fault == nil && !j.Deleting && !j.Status.Finished() }
	for _, j := range s.jobs {
		if claims(j) {
			j.fault = j.adoptBy(j.Spec.Selector)
		}
		if !claims(j) || !j.mayAdopt.Swap(false) {
			continue
		}
		for _, c := range s.children.of(keyOf(s.key.Namespace, "", "")) {
			if c.orphan() && c.DeletionTimestamp == nil && j.selector.Matches(c.Labels) {
				moves = append(moves, move{c, j})
				j.mayAdopt.Store(true) // look again, in case the request fails
			}
		}
	}
	for _, c := range s.pending {
		if j := s.byName[c.job]; claims(j) && !c.left(s.key) && !j.selector.Matches(c.Labels) {
			moves = append(moves, move{c.child, nil})
		}
	}
	if len(moves) == 0 {
		return nil
	}
	// An owner that has just been deleted would take its new Pods with it.
	if err := s.confirm(ctx); err != nil {
		return err
	}
	return cmp.Or(inBatches(moves, new(widestBatch), func(m move) error {
		action := "adopt"
		if m.adopter == nil {
			action = "disown"
		}
		version, err := s.patch(ctx, action, m.child, func(meta *metav1.ObjectMeta) {
			m.dropFinalizer(meta)
			meta.OwnerReferences = slices.DeleteFunc(meta.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == s.key.uid })
			if m.adopter != nil {
				meta.OwnerReferences = append(meta.OwnerReferences, *metav1.NewControllerRef(s.object, s.ownerKind))
				meta.Finalizers = append(meta.Finalizers, s.finalizer)
				if m.job != m.adopter.name {
					metav1.SetMetaDataAnnotation(meta, jobAnnotation, m.adopter.name)
				}
			}
		})
		s.wrote(version)
		if outdated(err) {
			return errBehind
		}
		return err
	}), errAgain)
}

// adopters finds the Jobs whose selectors match a Pod.
type adopters struct {
	mu    sync.Mutex
	index selector.Index[*jobMemory]
}

func (a *adopters) wake(r *reconciler, orphan *child) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for m := range a.index.Owners(orphan.Labels) {
		if m.owner.Namespace == orphan.Namespace {
			m.mayAdopt.Store(true)
			r.soon(m.owner)
		}
	}
}

// adoptBy has the Job look for Pods that match, now and whenever one turns up.
func (m *jobMemory) adoptBy(spec *selector.Spec) error {
	if m.spec != nil && reflect.DeepEqual(m.spec, spec) {
		return nil
	}
	compiled, err := spec.Compile()
	if err != nil {
		return err
	}
	m.spec, m.selector = spec, compiled
	m.mayAdopt.Store(true)
	m.adopters.mu.Lock()
	defer m.adopters.mu.Unlock()
	m.adopters.index.Add(m, compiled)
	return nil
}

func (m *jobMemory) stopAdopting() {
	m.adopters.mu.Lock()
	defer m.adopters.mu.Unlock()
	m.adopters.index.Remove(m)
}
