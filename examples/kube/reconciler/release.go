package reconciler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube"
)

func isTracking(finalizer string) bool { return strings.HasPrefix(finalizer, kube.Finalizer) }

func (c *child) needsRelease() bool { return c != nil && c.finalizer != "" && !c.deleted && !c.patched }

func (c *child) dropFinalizer(meta *metav1.ObjectMeta) {
	meta.Finalizers = slices.DeleteFunc(meta.Finalizers, func(name string) bool { return name == c.finalizer })
}

// release takes the finalizers off ended children in the background. A child that is being
// deleted, or still runs, loses its own at once: someone may be waiting.
func (s *step) release(ctx context.Context, names []string) error {
	var now []*child
	for _, name := range names {
		switch c := s.children.get(s.key, name); {
		case !c.needsRelease():
		case c.ended() && c.DeletionTimestamp == nil:
			s.releaseLater(c)
		default:
			now = append(now, c)
		}
	}
	return s.releaseNow(ctx, now)
}

func (r *reconciler) releaseLater(c *child) {
	c.patched = true
	r.background.add(func(ctx context.Context) error {
		if r.children.get(c.owner, c.Name) != c {
			return nil // the step for its new version sees to it
		}
		if _, err := r.patch(ctx, "release", c, c.dropFinalizer); !outdated(err) {
			return err
		}
		return nil
	})
}

func (r *reconciler) releaseNow(ctx context.Context, children []*child) error {
	children = slices.DeleteFunc(children, func(c *child) bool { return !c.needsRelease() })
	return inBatches(children, new(widestBatch), func(c *child) error { return r.patchOnce(ctx, "release", c, c.dropFinalizer) })
}

// releaseAbandoned releases the children under a key that the reconciler has no owner for.
// They are in the cache from its start, so it does not matter when their owner went.
func (r *reconciler) releaseAbandoned(ctx context.Context, k key) error {
	children := slices.DeleteFunc(r.children.of(k), func(c *child) bool { return !c.needsRelease() })
	if len(children) > 0 && k.uid != "" {
		// The cache of owners may be behind that of children, or leave some out.
		owner := empty(r.owner)
		switch err := r.api.Get(ctx, k.NamespacedName, owner); {
		case client.IgnoreNotFound(err) != nil:
			return fmt.Errorf("looking for the owner: %w", err)
		case owner.GetUID() == k.uid:
			children = slices.DeleteFunc(children, func(c *child) bool { return r.runs(owner) || r.shared(owner, c) })
		}
	}
	return r.releaseNow(ctx, children)
}

// letGo releases the children of an owner that cannot count them, once it has no use for
// their outcomes. A namespace that is being deleted waits for its Pods to go before it
// deletes anything else, so the owner itself does not show that.
func (s *step) letGo(ctx context.Context) error {
	children := s.children.of(s.key)
	if !s.finished && s.object.GetDeletionTimestamp() == nil {
		if !slices.ContainsFunc(children, func(c *child) bool { return c.DeletionTimestamp != nil && c.needsRelease() }) {
			return nil
		}
		var namespace corev1.Namespace
		if err := s.api.Get(ctx, client.ObjectKey{Name: s.key.Namespace}, &namespace); err != nil || namespace.DeletionTimestamp == nil {
			s.queue.AddAfter(s.key, 10*time.Second) // namespaces are not watched
			return err
		}
	}
	return s.releaseNow(ctx, children)
}
