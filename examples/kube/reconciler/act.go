package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/jobctl"
)

// act carries out a saved plan. Nothing is created unless all that had to make room for
// it has been deleted.
func act[C any](ctx context.Context, s *step, deletions []jobctl.Deletion, creations []C, build func(C) client.Object, releases []string) error {
	err := s.delete(ctx, deletions)
	if err == nil && len(creations) > 0 {
		var created tally
		err = inBatches(creations, &s.batch, func(c C) error { return s.create(ctx, build(c), &created) })
		s.sumUp("SuccessfulCreate", "Created", &created)
	}
	return errors.Join(err, s.release(ctx, releases))
}

const (
	widestBatch = 32
	// turn is how long a step goes on with one kind of request. Then it looks at the
	// owner again, and other owners get the worker.
	turn = 2 * time.Second
)

// inBatches calls do for the items, width of them at a time. The width doubles after
// a batch that succeeds. An error stops the rest and sets it to 1, so that a doomed
// request is sent once and not a thousand times. What is left after a turn gives errAgain.
func inBatches[T any](items []T, width *int, do func(T) error) error {
	if len(items) == 0 {
		return nil
	}
	defer urgent.begin()()
	for start := time.Now(); len(items) > 0; {
		if time.Since(start) > turn {
			return errAgain
		}
		batch := items[:min(*width, len(items))]
		errs := make([]error, len(batch))
		var calls sync.WaitGroup
		for i, item := range batch {
			calls.Go(func() { errs[i] = do(item) })
		}
		calls.Wait()
		if err := errors.Join(errs...); err != nil {
			*width = 1
			return err
		}
		items, *width = items[len(batch):], min(*width+len(batch), widestBatch)
	}
	return nil
}

// create makes sure that the next snapshot accounts for the name, so no plan asks for it
// again. Every refusal is tried again: even an invalid child may be the work of a webhook
// or a LimitRange.
func (s *step) create(ctx context.Context, object client.Object, created *tally) error {
	if s.children.get(s.key, object.GetName()) != nil {
		return nil
	}
	job := object.GetAnnotations()[jobAnnotation]
	object.SetNamespace(s.key.Namespace)
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(s.object, s.ownerKind)})
	object.SetFinalizers(append(slices.DeleteFunc(object.GetFinalizers(), isTracking), s.finalizer))
	switch err := countWrite("create", s.api.Create(ctx, object)); {
	case err == nil:
		created.add(object.GetName())
	case apierrors.IsAlreadyExists(err):
		if err := s.api.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		s.soon(s.key)
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), ctx.Err() != nil:
		return err
	default:
		s.event(corev1.EventTypeWarning, "FailedCreate", "Error creating: "+err.Error())
		if !denied(err) {
			s.doubt(time.Now())
		}
		return err
	}
	c := s.convert(object)
	c.job = job
	s.wrote(c.ResourceVersion)
	s.lock.Lock()
	defer s.lock.Unlock()
	s.created = append(s.created, c)
	return nil
}

// denied reports whether the API server answered that it did nothing.
func denied(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.Status().Code/100 == 4
}

// delete skips a child that the cache does not show as the owner's. If there is one, a
// later plan asks again; if it is another's, it is to stay.
func (s *step) delete(ctx context.Context, deletions []jobctl.Deletion) error {
	var deleted tally
	defer s.sumUp("SuccessfulDelete", "Deleted", &deleted)
	return inBatches(deletions, new(widestBatch), func(d jobctl.Deletion) error {
		c := s.children.get(s.key, d.Name)
		if c == nil || c.deleted {
			return nil
		}
		if grace := c.DeletionGracePeriodSeconds; grace != nil && (*grace == 0 || !d.Force) {
			return nil
		}
		options := &client.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &c.UID}, PropagationPolicy: new(cmp.Or(s.propagation, metav1.DeletePropagationBackground))}
		if d.Force {
			options.GracePeriodSeconds = new(int64(0))
		}
		switch err := countWrite("delete", s.api.Delete(ctx, c.DeepCopy(), options)); {
		case err == nil:
			deleted.add(d.Name + " (" + string(d.Reason) + ")")
		case !outdated(err):
			s.event(corev1.EventTypeWarning, "FailedDelete", "Error deleting: "+err.Error())
			return err
		}
		c.deleted = true
		return nil
	})
}

// outdated reports whether a request failed because the cache has yet to show a change.
func outdated(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

// patch edits a child's metadata, on condition that the cache has its latest version. It
// returns the new one.
func (r *reconciler) patch(ctx context.Context, action string, c *child, edit func(*metav1.ObjectMeta)) (version string, err error) {
	edited := c.DeepCopy()
	edit(&edited.ObjectMeta)
	patch := client.MergeFromWithOptions(&c.PartialObjectMetadata, client.MergeFromWithOptimisticLock{})
	if err := countWrite(action, r.api.Patch(ctx, edited, patch)); err != nil {
		return "", fmt.Errorf("patching %s %s: %w", c.Kind, c.Name, err)
	}
	return edited.ResourceVersion, nil
}

// patchOnce is patch for a change that no snapshot has to wait for.
func (r *reconciler) patchOnce(ctx context.Context, action string, c *child, edit func(*metav1.ObjectMeta)) error {
	if _, err := r.patch(ctx, action, c, edit); err != nil && !outdated(err) {
		return err
	}
	c.patched = true
	return nil
}
