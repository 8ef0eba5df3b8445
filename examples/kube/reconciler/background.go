package reconciler

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Releases, events and changed counts would share the rate limit, and the API server's time,
// with the writes that work is waiting for. So they wait for a lull in those, unless they
// are overdue or too many others wait.
const (
	longestLull = 250 * time.Millisecond
	overdue     = 2 * time.Minute
	mostWaiting = 10_000
)

// urgent is the traffic of all reconcilers, which share the process's connection.
var urgent traffic

// traffic follows the writes that work is waiting for.
type traffic struct {
	mu       sync.Mutex
	underWay int
	// lull is how long it must stay quiet from the time of the last update.
	lull    time.Duration
	updated time.Time
}

// begin counts a write until done is called.
func (t *traffic) begin() (done func()) {
	t.update(+1)
	return func() { t.update(-1) }
}

// quiet reports whether no write has been under way for as long as writes were before that.
// So a steady trickle of them holds nothing back, and a flood does.
func (t *traffic) quiet() bool { return t.update(0) }

func (t *traffic) update(more int) (quiet bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	passed := min(time.Since(t.updated), longestLull)
	if t.underWay == 0 {
		passed = -passed
	}
	t.lull, t.updated = min(max(t.lull+passed, 0), longestLull), time.Now()
	t.underWay += more
	return t.underWay == 0 && t.lull == 0
}

// background sends the requests that can wait, and tries those again that fail.
type background struct {
	queue workqueue.TypedRateLimitingInterface[*request]
}

type request struct {
	added time.Time
	send  func(context.Context) error
}

func startBackground(ctx context.Context) *background {
	const workers = 8
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[*request](time.Second, time.Minute)
	b := &background{workqueue.NewTypedRateLimitingQueueWithConfig(retries, workqueue.TypedRateLimitingQueueConfig[*request]{Name: "release"})}
	context.AfterFunc(ctx, b.queue.ShutDown)
	for range workers {
		go func() {
			for r, closed := b.queue.Get(); !closed && ctx.Err() == nil; r, closed = b.queue.Get() {
				b.work(ctx, r)
				b.queue.Done(r)
			}
		}()
	}
	return b
}

func (b *background) add(send func(context.Context) error) { b.queue.Add(&request{time.Now(), send}) }

func (b *background) full() bool { return b.queue.Len() >= mostWaiting }

func (b *background) work(ctx context.Context, r *request) {
	err := wait.PollUntilContextCancel(ctx, longestLull/10, true, func(context.Context) (bool, error) {
		return urgent.quiet() || time.Since(r.added) >= overdue || b.full(), nil
	})
	if err == nil {
		err = r.send(ctx)
	}
	if err == nil || ctx.Err() != nil {
		b.queue.Forget(r)
		return
	}
	log.FromContext(ctx).Error(err, "A request failed, and will be tried again")
	b.queue.AddRateLimited(r)
}
