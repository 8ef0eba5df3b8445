package reconciler

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// child is what is kept of one version of a Pod, a run or a set's Job.
type child struct {
	metav1.PartialObjectMetadata
	owner key
	// finalizer is the one that the reconciler has yet to take off, if any.
	finalizer string
	// kept says that a step may need the child. The cache drops all others.
	kept bool

	// These are for a Pod. job is the Name of its Job.
	pod       kube.Pod
	job       string
	startNote string
	// ending is for a run or a Job. Its type is Complete or Failed once that has ended.
	ending *jobctl.Condition
	// inSet is for a Job that a set owns.
	inSet *jobset.Child

	// These keep the steps of the owner from repeating a request while the cache is behind.
	// Any request brings a new version, and so another step.
	deleted, patched bool
}

func (c *child) name() types.NamespacedName { return client.ObjectKeyFromObject(c) }
func (c *child) owned() bool                { return c.owner.uid != "" }
func (c *child) orphan() bool               { return metav1.GetControllerOfNoCopy(c) == nil }
func (c *child) ended() bool                { return c.pod.Ended() || c.ending != nil }

// convert reads an object, unless that has been done.
func (r *reconciler) convert(item any) *child {
	if c, done := item.(*child); done {
		return c
	}
	object := item.(client.Object)
	c := &child{owner: keyOf(object.GetNamespace(), "", "")}
	c.SetGroupVersionKind(r.childKind)
	c.ObjectMeta = metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
		CreationTimestamp: object.GetCreationTimestamp(), DeletionTimestamp: object.GetDeletionTimestamp(),
		DeletionGracePeriodSeconds: object.GetDeletionGracePeriodSeconds(),
		OwnerReferences:            object.GetOwnerReferences(), Finalizers: object.GetFinalizers(),
	}
	if ref := metav1.GetControllerOfNoCopy(c); ref != nil && schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() == r.ownerKind.GroupKind() {
		c.owner = keyOf(c.Namespace, ref.Name, ref.UID)
	}
	if slices.Contains(c.Finalizers, r.finalizer) {
		c.finalizer = r.finalizer
	}
	r.read(c, object)
	c.kept = c.kept || c.finalizer != ""
	return c
}

func (r *reconciler) childChanged(owner key, c *child) {
	if _, running := r.memories.Load(owner); running || c.finalizer != "" {
		r.soon(owner)
	}
	if r.orphanChanged != nil && c.kept && c.orphan() {
		r.orphanChanged(c)
	}
}

// watchChildren returns once the cache is filled.
func (r *reconciler) watchChildren(ctx context.Context, watcher client.WithWatch) {
	source := &cache.ListWatch{
		ListWithContextFunc: r.lister(r.options.Namespace),
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			list, err := r.emptyList()
			if err != nil {
				return nil, err
			}
			return watcher.Watch(ctx, list, &client.ListOptions{Raw: &options, Namespace: r.options.Namespace})
		},
	}
	go cache.NewReflector(source, r.child, r.children, 0).RunWithContext(ctx)
	select {
	case <-r.children.filled:
	case <-ctx.Done():
	}
}

// lister lists a page of children. It converts them at once, so that no more than a page of
// whole objects is ever held.
func (r *reconciler) lister(namespace string) func(context.Context, metav1.ListOptions) (runtime.Object, error) {
	return func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		options.ResourceVersion = "" // any other may be answered by a replica that is far behind
		list, err := r.emptyList()
		if err == nil {
			err = r.api.List(ctx, list, &client.ListOptions{Raw: &options, Namespace: namespace, Limit: 500, Continue: options.Continue})
		}
		if err != nil {
			return nil, err
		}
		page := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: list.GetResourceVersion(), Continue: list.GetContinue()}}
		return page, meta.EachListItem(list, func(object runtime.Object) error {
			page.Items = append(page.Items, r.convert(object))
			return nil
		})
	}
}

func (r *reconciler) emptyList() (client.ObjectList, error) {
	list, err := r.api.Scheme().New(r.childKind.GroupVersion().WithKind(r.childKind.Kind + "List"))
	typed, _ := list.(client.ObjectList)
	return typed, err
}
