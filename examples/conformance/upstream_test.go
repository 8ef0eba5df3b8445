package conformance

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	batchlisters "k8s.io/client-go/listers/batch/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/ttlafterfinished"
)

// batchPeriod is how long the Job controller gathers Pod events before it acts. Its usual second
// would shift every time by one. Pacing is left to jobplan's callers, so it is not compared.
const batchPeriod = time.Millisecond

func TestMain(m *testing.M) {
	job.SyncJobBatchPeriod = batchPeriod
	time.Local = time.UTC // upstream reads a schedule without timeZone in this zone
	klog.SetLogger(logr.Discard())
	// A sync that fails would be retried later and hide the cause, and none should fail here.
	utilruntime.ErrorHandlers = []utilruntime.ErrorHandler{func(_ context.Context, err error, _ string, _ ...any) { check(err) }}
	os.Exit(m.Run())
}

// runner is any of the upstream controllers.
type runner interface {
	Run(ctx context.Context, workers int)
}

func newJobController(ctx context.Context, c *cluster, calls api, jobs informer[batchlisters.JobLister]) runner {
	return must(job.NewController(ctx, clientset{api: calls}, informerOf(c.pods, corelisters.NewPodLister), jobs, nil, nil))
}

func newCronJobController(ctx context.Context, c *cluster, calls api, cronJobs informer[batchlisters.CronJobLister]) runner {
	return must(cronjob.NewControllerV2(ctx, informerOf(c.jobs, batchlisters.NewJobLister), cronJobs, clientset{api: calls}))
}

// launch runs a controller with one worker, until stop is called.
func launch(create func(context.Context) runner) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	r, done := create(ctx), make(chan struct{})
	go func() {
		defer close(done)
		r.Run(ctx, 1)
	}()
	return func() {
		cancel()
		<-done
	}
}

// upstream is one or more controllers of Kubernetes at work in a cluster. They keep their own timers.
type upstream struct {
	cluster *cluster
	halts   []func()
}

func startUpstream(c *cluster, controllers ...func(context.Context) runner) controller {
	u := upstream{cluster: c}
	for _, create := range controllers {
		u.halts = append(u.halts, launch(create))
	}
	defer c.lock()()
	c.pods.announce()
	c.jobs.announce()
	c.cronJobs.announce()
	return u
}

// upstreamJobs adds the controller that removes finished Jobs only if it could have work.
func upstreamJobs(c *cluster) controller {
	jobs := informerOf(c.jobs, batchlisters.NewJobLister)
	controllers := []func(context.Context) runner{func(ctx context.Context) runner { return newJobController(ctx, c, c, jobs) }}
	if must(c.jobs.get(jobName)).Spec.TTLSecondsAfterFinished != nil {
		controllers = append(controllers, func(ctx context.Context) runner { return ttlafterfinished.New(ctx, jobs, clientset{api: c}) })
	}
	return startUpstream(c, controllers...)
}

func upstreamCronJobs(c *cluster) controller {
	return startUpstream(c, func(ctx context.Context) runner {
		return newCronJobController(ctx, c, c, informerOf(c.cronJobs, batchlisters.NewCronJobLister))
	})
}

func (u upstream) settle() outlook {
	for {
		time.Sleep(batchPeriod)
		synctest.Wait()
		select {
		case <-u.cluster.written:
		default:
			return outlook{}
		}
	}
}

func (u upstream) stop() {
	for _, halt := range u.halts {
		halt()
	}
	u.cluster.pods.handlers, u.cluster.jobs.handlers, u.cluster.cronJobs.handlers = nil, nil, nil
}
