package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jobplan/jobplan/jobctl"
)

// failures keeps the last errors of a few tasks, and prefers those that will not be tried again.
type failures struct {
	retries *int32 // the limit for each index, if there is one

	mu   sync.Mutex
	kept []failure
}

type failure struct {
	index int32
	final bool
	err   error
}

const maxFailures = 10

func (f *failures) note(ctx context.Context, pod jobctl.Creation, err error) {
	if err == nil && pod.Failures == 0 && f.retries != nil && ctx.Err() == nil {
		return // it has no earlier failure to make up for
	}
	var reason stopped
	switch wasStopped := errors.As(context.Cause(ctx), &reason); {
	case jobctl.Reason(reason) == jobctl.ReasonRunTimeout:
		err = fmt.Errorf("%w: %w", reason, cmp.Or(err, errors.New("it returned too late")))
	case wasStopped && err != nil:
		return // it only did as it was told
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.kept = slices.DeleteFunc(f.kept, func(old failure) bool { return old.index == pod.Slot })
	if err == nil {
		return
	}
	f.kept = append(f.kept, failure{pod.Slot, f.retries != nil && pod.Failures >= *f.retries, err})
	if len(f.kept) > maxFailures {
		i := slices.IndexFunc(f.kept, func(old failure) bool { return !old.final })
		if i < 0 {
			i = maxFailures
		}
		f.kept = slices.Delete(f.kept, i, i+1)
	}
}

func (f *failures) errors() (errs []error) {
	slices.SortFunc(f.kept, func(a, b failure) int { return int(a.index - b.index) })
	for _, kept := range f.kept {
		errs = append(errs, fmt.Errorf("task %d: %w", kept.index, kept.err))
	}
	return errs
}
