package jobctl

import (
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// abandon is for a Job that keeps the Pods that it has, but gets no more. An unseen Pod may be one
// that it has, so it is neither asked for again nor deleted.
func abandon(pods *podSet, rules *rules, status *Status, lag time.Duration, clock *timing.Clock) {
	if !status.judged() && rules.closed(status) {
		abandonUnseen(&pods.ledger, lag, clock)
	}
}

// abandonUnseen settles the open attempts whose Pods were never created. That is known once the
// Job has not asked for them for as long as snapshots can lag.
func abandonUnseen(l *ledger.Draft, lag time.Duration, clock *timing.Clock) {
	if l.Unseen() == 0 {
		return
	}
	if l.StoppedAsking.IsZero() {
		l.StoppedAsking = clock.Now
	}
	if clock.Passed(l.StoppedAsking.Add(lag)) {
		for _, attempt := range l.UnseenAttempts() {
			l.Settle(attempt.Slot)
		}
	}
}
