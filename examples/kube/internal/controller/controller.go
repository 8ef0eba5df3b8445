// Package controller runs the Jobs whose spec.managedBy is kube.ManagedBy.
//
// Each reconcile is one drive.Step, with an executor over the API server. What the
// controller keeps in memory makes its caches safe to decide on, and saves
// requests. None of it is needed after a restart.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/selector"
)

// Options say how hard the controller may work.
type Options struct {
	// QPS and Burst limit all requests together, but for watches and the lease.
	QPS   float32
	Burst int
	// Workers is how many Jobs are reconciled at once.
	Workers int
	// RequestTimeout is when the API server is to give up on a request.
	RequestTimeout time.Duration
}

// Add registers the controller. Its caches start once the manager leads, so that
// they show all that the leader before it did.
func Add(mgr manager.Manager, options Options) error {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	watcher, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	config.Timeout = options.RequestTimeout
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(options.QPS, options.Burst)
	r := &reconciler{watcher: watcher, settleTime: options.RequestTimeout * 7 / 6, memories: map[key]*memory{}}
	if r.api, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if r.metadata, err = metadata.NewForConfig(config); err != nil {
		return err
	}
	if err := r.checkVersion(); err != nil {
		return err
	}
	c, err := controller.New("job", mgr, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: options.Workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[key](time.Second, time.Minute),
		CacheSyncTimeout:        15 * time.Minute,
	})
	if err != nil {
		return err
	}
	return c.Watch(source.Func(r.start))
}

// checkVersion refuses a cluster whose built-in controller would run the same Jobs.
func (r *reconciler) checkVersion() error {
	info, err := r.api.Discovery().ServerVersion()
	if err != nil {
		return fmt.Errorf("asking for the version of Kubernetes: %w", err)
	}
	text := info.GitVersion
	if info.EmulationMinor != "" {
		text = info.EmulationMajor + "." + info.EmulationMinor
	}
	served, err := version.ParseGeneric(text)
	if err == nil && served.LessThan(version.MajorMinor(1, 32)) {
		return fmt.Errorf("the cluster has Kubernetes %s, and a Job's managedBy needs 1.32 or later", served)
	}
	return err
}

// key names a Job. With no name, it stands for a namespace's Pods that no Job
// controls.
type key = reconcile.Request

func keyOf(namespace, name string) (k key) {
	k.Namespace, k.Name = namespace, name
	return k
}

type reconciler struct {
	api, watcher kubernetes.Interface
	metadata     metadata.Interface
	// settleTime is how long after it was sent a request may still take effect.
	settleTime time.Duration

	// start sets these.
	tookOver time.Time
	jobs     cache.Store
	pods     podCache
	queue    workqueue.TypedRateLimitingInterface[key]
	events   record.EventRecorder
	trailer  *trailer

	mu        sync.RWMutex
	memories  map[key]*memory
	selectors selector.Index[*memory]
}

// Neither of these says that anything is wrong.
var (
	errAgain  = errors.New("there is more to do")
	errBehind = errors.New("a cache is behind")
)

// Reconcile steps one Job, and frees the Pods of any that had its name before.
func (r *reconciler) Reconcile(ctx context.Context, k key) (reconcile.Result, error) {
	object := r.cachedJob(k)
	err := r.sweep(ctx, k, object)
	if object == nil || !ours(object) {
		r.forget(k)
	} else {
		err = errors.Join(err, r.step(ctx, k, object))
	}
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return reconcile.Result{}, nil
	case !benign(err):
		return reconcile.Result{}, err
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

func ours(object *batchv1.Job) bool {
	return object.Spec.ManagedBy != nil && *object.Spec.ManagedBy == kube.ManagedBy
}

func (r *reconciler) step(ctx context.Context, k key, cached *batchv1.Job) error {
	if kube.Finished(cached) && len(r.pods.live(k)) == 0 {
		r.forget(k)
		return nil
	}
	m, err := r.remember(k, cached)
	if err != nil {
		return err
	}
	e := &executor{reconciler: r, memory: m, object: m.newer(cached)}
	err = e.advance(ctx)
	if reason := holdReason(err); reason != "" {
		err = e.hold(ctx, reason, err)
	} else if err == nil || benign(err) {
		return err
	}
	return errors.Join(err, e.letGo(ctx))
}

// advance reads the Job, and takes its drive.Step.
func (e *executor) advance(ctx context.Context) error {
	job, err := e.read(ctx)
	if err != nil {
		return err
	}
	plan, err := drive.Step(ctx, &job, e, e.save)
	e.follow(plan, err)
	switch {
	case errors.Is(err, jobctl.ErrStaleStatus):
		// If the status is the latest, then an older ledger has been put back.
		return cmp.Or[error](e.confirm(ctx), &kube.AnnotationError{Key: kube.LedgerAnnotation, Err: jobctl.ErrStaleStatus})
	case err == nil && held(e.object):
		return e.endHold(ctx)
	case job.Spec.Extensions.RunTimeoutSeconds != nil && !errors.Is(err, errBehind):
		return errors.Join(err, e.noteStarts(ctx))
	}
	return err
}

// follow arranges the next step. A plan's wake-up stands even if an action failed.
func (e *executor) follow(plan jobctl.Plan, err error) {
	if err == nil {
		e.dropSettled()
	}
	if wake := plan.Wake; !wake.IsZero() {
		if !e.doubtUntil.IsZero() && e.doubtUntil.Before(wake) {
			wake = e.doubtUntil
		}
		e.queue.AddAfter(e.key, time.Until(wake))
	}
	if full := plan.Wait == jobctl.ReasonLedgerFull; full && !e.toldFull {
		e.toldFull = true
		e.event(corev1.EventTypeWarning, string(plan.Wait), "Fewer Pods run than parallelism allows, so that the ledger fits in the Job's annotations")
	}
}
