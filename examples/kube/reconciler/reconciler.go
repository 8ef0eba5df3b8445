package reconciler

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/jobplan/jobplan/examples/kube"
)

// Options are all optional. The rate limit is that of the manager's configuration.
type Options struct {
	// Namespace is the only one in which owners are run and children watched. The default is all.
	Namespace string
	// Workers is how many owners are reconciled at once. The default is one for each 50 requests a
	// second that the rate limit allows, and from 5 to 40.
	Workers int
	// RequestTimeout is when the API server is to give up on a request. The default is 30 s.
	RequestTimeout time.Duration
}

// fieldManager is the name under which the API server records every write.
const fieldManager = "jobplan"

// kind is what a reconciler has to know of one kind of owner.
type kind struct {
	// owner and child are empty objects.
	owner, child client.Object
	// finalizer goes on each child. By default it follows from the owner's kind.
	finalizer string
	// propagation says how a child is deleted. The default is Background.
	propagation metav1.DeletionPropagation
	// read adds to a child's metadata what decisions need of the object.
	read func(*child, client.Object)
	// step decides for one owner, saves its status and acts.
	step func(context.Context, *step) error

	// manages, if set, tells the reconciler's owners from other controllers'. shared, if set,
	// reports whether such a controller may take off the finalizer that a child has.
	manages func(owner client.Object) bool
	shared  func(owner client.Object, c *child) bool
	// orphanChanged, if set, is told of each child that has no controller.
	orphanChanged func(*child)
}

// key stands for one owner. With a namespace alone, it stands for the children there that
// no owner of this kind controls.
type key struct {
	types.NamespacedName
	uid types.UID
}

func keyOf(namespace, name string, uid types.UID) key {
	return key{types.NamespacedName{Namespace: namespace, Name: name}, uid}
}

type reconciler struct {
	kind
	options              Options
	ownerKind, childKind schema.GroupVersionKind
	owners               client.Reader
	api                  client.Client // it has no cache
	children             *childCache
	events               *record.EventCorrelator

	// start sets these.
	tookOver   time.Time
	queue      workqueue.TypedRateLimitingInterface[key]
	background *background

	memories sync.Map   // of *memory, by key
	listings *lru.Cache // of listing, by namespace
}

// add registers the reconciler. Its watches start once the manager leads, so that they
// show all that the leader before it did.
func (r *reconciler) add(mgr manager.Manager) error {
	r.options.Workers = cmp.Or(r.options.Workers, workersFor(mgr.GetConfig()))
	r.options.RequestTimeout = cmp.Or(r.options.RequestTimeout, 30*time.Second)
	connect := func(timeout time.Duration) (client.WithWatch, error) {
		connection := *mgr.GetHTTPClient()
		connection.Timeout = timeout
		return client.NewWithWatch(mgr.GetConfig(), client.Options{
			HTTPClient: &connection, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: fieldManager,
		})
	}
	watcher, watcherErr := connect(0)
	api, apiErr := connect(r.options.RequestTimeout)
	ownerKind, ownerErr := kindOf(mgr.GetClient(), r.owner)
	childKind, childErr := kindOf(mgr.GetClient(), r.child)
	if err := cmp.Or(watcherErr, apiErr, ownerErr, childErr); err != nil {
		return err
	}
	r.api, r.owners, r.ownerKind, r.childKind, r.events = api, mgr.GetCache(), ownerKind, childKind, newCorrelator()
	r.finalizer = cmp.Or(r.finalizer, finalizerFor(ownerKind))
	r.children, r.listings = newChildCache(r.convert, r.childChanged), lru.New(1024)

	c, err := controller.NewTyped(strings.ToLower(ownerKind.Kind+"-"+childKind.Kind), mgr, controller.TypedOptions[key]{
		Reconciler:              r,
		MaxConcurrentReconciles: r.options.Workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[key](time.Second, time.Minute),
		CacheSyncTimeout:        15 * time.Minute,
	})
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[key]) error {
		r.tookOver, r.queue, r.background = time.Now(), queue, startBackground(ctx)
		r.watchChildren(ctx, watcher)
		informer, err := mgr.GetCache().GetInformer(ctx, r.owner)
		if err == nil {
			_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
				AddFunc: r.ownerChanged, UpdateFunc: r.ownerUpdated, DeleteFunc: r.ownerDeleted,
			})
		}
		return err
	}))
}

// workersFor returns enough workers to use the rate limit, since each mostly waits for an answer. More would
// only queue for it, while their plans grew old.
func workersFor(config *rest.Config) int {
	const fewest, most, requestsEach = 5, 40, 50
	rate := config.QPS
	if config.RateLimiter != nil {
		rate = config.RateLimiter.QPS()
	}
	if rate < 0 { // there is no limit
		return most
	}
	return int(min(max(rate/requestsEach, fewest), most))
}

func kindOf(c client.Client, object client.Object) (schema.GroupVersionKind, error) {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return kind, err
	}
	namespaced, err := c.IsObjectNamespaced(object)
	if err == nil && !namespaced {
		err = fmt.Errorf("reconciler: owners and children must be namespaced, and a %s is not", kind.Kind)
	}
	return kind, err
}

// finalizerFor returns a finalizer that no other kind has. Clusters store it, so it can never change.
func finalizerFor(owner schema.GroupVersionKind) string {
	return kube.FinalizerOf(fmt.Sprintf("%.45s-%.4x", strings.ToLower(owner.Kind), sha256.Sum256([]byte(owner.Group))))
}

// empty returns a new object of the type that a pointer has.
func empty[T client.Object](like T) T {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(T)
}

func (r *reconciler) runs(owner client.Object) bool {
	return r.manages == nil || r.manages(owner)
}

func (r *reconciler) ownerChanged(object any) {
	if owner := object.(client.Object); r.runs(owner) {
		r.soon(keyOf(owner.GetNamespace(), owner.GetName(), owner.GetUID()))
	}
}

func (r *reconciler) ownerUpdated(before, after any) {
	if before.(client.Object).GetUID() != after.(client.Object).GetUID() {
		r.ownerDeleted(before)
	}
	r.ownerChanged(after)
}

func (r *reconciler) ownerDeleted(object any) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	if owner, ok := object.(client.Object); ok {
		r.soon(keyOf(owner.GetNamespace(), owner.GetName(), owner.GetUID()))
	}
}

// A large Job has many changes and slow steps; a small one can answer at once.
const (
	shortestPause = 5 * time.Millisecond
	pausePerChild = 200 * time.Microsecond
	longestPause  = time.Second
)

// soon asks for a step after the owner's pause, in which more changes can gather.
func (r *reconciler) soon(k key) {
	var pause time.Duration
	if m, ok := r.memories.Load(k); ok {
		pause = min(shortestPause+time.Duration(m.(*memory).size.Load())*pausePerChild, longestPause)
	}
	if r.options.Namespace == "" || k.Namespace == r.options.Namespace {
		r.queue.AddAfter(k, pause)
	}
}

// Neither of these says that anything is wrong.
var (
	errAgain  = errors.New("there is more to do")
	errBehind = errors.New("a cache is behind")
)

// Reconcile takes one step for an owner, or releases the children of one that has gone.
func (r *reconciler) Reconcile(ctx context.Context, k key) (reconcile.Result, error) {
	owner := empty(r.owner)
	err := r.owners.Get(ctx, k.NamespacedName, owner, client.UnsafeDisableDeepCopy)
	switch {
	case client.IgnoreNotFound(err) != nil:
	case err == nil && owner.GetUID() == k.uid && r.runs(owner):
		err = r.advance(ctx, k, owner)
	default:
		r.forget(k)
		err = r.releaseAbandoned(ctx, k)
	}
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return reconcile.Result{}, nil
	case !benign(err):
		return reconcile.Result{}, fmt.Errorf("%s %s: %w", r.ownerKind.Kind, k.NamespacedName, err)
	case errors.Is(err, errAgain):
		return reconcile.Result{RequeueAfter: shortestPause}, nil
	}
	// The event that brings the cache up to date will come sooner.
	return reconcile.Result{RequeueAfter: longestPause}, nil
}

// benign reports whether all of an error means only that another step is needed.
func benign(err error) bool {
	switch e := err.(type) { //nolint:errorlint // this walks the tree, to judge every leaf
	case interface{ Unwrap() []error }:
		for _, part := range e.Unwrap() {
			if !benign(part) {
				return false
			}
		}
		return true
	case interface{ Unwrap() error }:
		return benign(e.Unwrap())
	}
	return errors.Is(err, errAgain) || errors.Is(err, errBehind) || apierrors.IsConflict(err)
}
