package reconciler

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

func TestBatchesDoubleUntilOneFailsOrTheTurnIsOver(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		const latency = 300 * time.Millisecond
		var sizes [10]atomic.Int32
		start, width := time.Now(), 1
		err := inBatches(make([]int, 1000), &width, func(int) error {
			sizes[time.Since(start)/latency].Add(1)
			time.Sleep(latency)
			return nil
		})
		require.ErrorIs(t, err, errAgain)
		for i, want := range []int32{1, 2, 4, 8, 16, 32, 32, 0} {
			assert.Equal(t, want, sizes[i].Load())
		}

		var calls atomic.Int32
		for _, want := range []int32{32, 33} {
			err = inBatches(make([]int, 1000), &width, func(int) error { calls.Add(1); return assert.AnError })
			require.ErrorIs(t, err, assert.AnError)
			assert.Equal(t, want, calls.Load())
		}
	})
}

func TestAFaultIsNotHiddenByWhatIsBenign(t *testing.T) {
	conflict := fmt.Errorf("saving: %w", apierrors.NewConflict(corev1.Resource("pods"), "a", assert.AnError))
	assert.True(t, benign(errors.Join(errAgain, errors.Join(conflict, errBehind))))
	assert.False(t, benign(errors.Join(errAgain, fmt.Errorf("creating: %w", errors.Join(conflict, assert.AnError)))))
}

// inBubble runs a test on a clock of its own, with no earlier traffic.
func inBubble(t *testing.T, test func(*testing.T)) {
	urgent = traffic{}
	defer func() { urgent = traffic{} }()
	synctest.Test(t, test)
}

// queueOne adds a request that gets an answer, and returns a count of how often it has been sent.
func queueOne(t *testing.T, answer error) func(after time.Duration) int {
	var sent atomic.Int32
	startBackground(t.Context()).add(func(context.Context) error { sent.Add(1); return answer })
	return func(after time.Duration) int {
		time.Sleep(after)
		synctest.Wait()
		return int(sent.Load())
	}
}

func TestTheBackgroundWaitsForALull(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		done := urgent.begin()
		sent := queueOne(t, nil)
		assert.Zero(t, sent(time.Minute))
		done()
		assert.Zero(t, sent(longestLull/2))
		assert.Equal(t, 1, sent(longestLull))
		assert.Equal(t, 1, sent(time.Hour))
	})
}

func TestAFloodOfWritesHoldsTheBackgroundUntilItIsOverdueAndATrickleDoesNot(t *testing.T) {
	for busy, waits := range map[time.Duration]time.Duration{80 * time.Millisecond: overdue, 20 * time.Millisecond: 0} {
		inBubble(t, func(t *testing.T) {
			start, done := time.Now(), urgent.begin()
			for sent := queueOne(t, nil); sent(busy) == 0; done = urgent.begin() {
				done()
				time.Sleep(100*time.Millisecond - busy)
			}
			assert.InDelta(t, waits, time.Since(start), float64(time.Second))
		})
	}
}

func TestAFailedBackgroundRequestIsTriedAgain(t *testing.T) {
	inBubble(t, func(t *testing.T) { assert.Equal(t, 3, queueOne(t, assert.AnError)(4*time.Second)) })
}

func TestTheWorkersFollowTheRateLimit(t *testing.T) {
	for rate, want := range map[float32]int{0: 5, 20: 5, 500: 10, 2000: 40, 1e30: 40, -1: 40} {
		assert.Equal(t, want, workersFor(&rest.Config{QPS: rate}), rate)
	}
	assert.Equal(t, 20, workersFor(&rest.Config{QPS: -1, RateLimiter: flowcontrol.NewTokenBucketRateLimiter(1000, 1)}))
}
