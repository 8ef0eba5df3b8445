package controller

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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/jobplan/jobplan/examples/kube"
)

func TestBatchesDoubleUntilOneFailsOrTheTurnIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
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

// withTrailer gives a test a trailer, a Pod that is in its cache, and a count of releases.
func withTrailer(t *testing.T, answer error, test func(*testing.T, *trailer, *corev1.Pod, func(after time.Duration) int)) {
	synctest.Test(t, func(t *testing.T) {
		pods := podCache{cache.NewIndexer(cache.MetaNamespaceKeyFunc, podIndexes)}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "batch", Name: "a", Finalizers: []string{kube.Finalizer}}}
		require.NoError(t, pods.Add(pod))
		var releases atomic.Int32
		trailer := startTrailer(t.Context(), pods, func(context.Context, *corev1.Pod) error { releases.Add(1); return answer })
		test(t, trailer, pod, func(after time.Duration) int {
			time.Sleep(after)
			synctest.Wait()
			return int(releases.Load())
		})
	})
}

func TestAReleaseWaitsForALullAndIsSentOnce(t *testing.T) {
	withTrailer(t, nil, func(t *testing.T, trailer *trailer, pod *corev1.Pod, releases func(time.Duration) int) {
		done := trailer.giveWay()
		trailer.add(pod)
		assert.Zero(t, releases(time.Minute))
		done()
		assert.Zero(t, releases(lull/2))
		assert.Equal(t, 1, releases(lull))
		trailer.add(pod) // the cache is behind
		assert.Equal(t, 1, releases(time.Second))
		require.NoError(t, trailer.pods.Delete(pod))
		assert.Equal(t, 1, releases(time.Hour))
		assert.Empty(t, trailer.since)
	})
}

func TestEndlessCreationsDoNotStarveARelease(t *testing.T) {
	withTrailer(t, nil, func(t *testing.T, trailer *trailer, pod *corev1.Pod, releases func(time.Duration) int) {
		trailer.giveWay()
		trailer.add(pod)
		assert.Equal(t, 1, releases(overdue+time.Second))
	})
}

func TestAFailedReleaseIsTriedAgain(t *testing.T) {
	withTrailer(t, assert.AnError, func(t *testing.T, trailer *trailer, pod *corev1.Pod, releases func(time.Duration) int) {
		trailer.add(pod)
		assert.Equal(t, 3, releases(4*time.Second))
	})
}

func TestAPodThatAnotherJobHasAdoptedIsNotReleased(t *testing.T) {
	withTrailer(t, nil, func(t *testing.T, trailer *trailer, pod *corev1.Pod, releases func(time.Duration) int) {
		done := trailer.giveWay()
		trailer.add(pod)
		adopted := pod.DeepCopy()
		adopted.OwnerReferences = []metav1.OwnerReference{{UID: "another", Controller: new(true)}}
		require.NoError(t, trailer.pods.Update(adopted))
		done()
		assert.Zero(t, releases(time.Hour))
	})
}
