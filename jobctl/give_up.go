package jobctl

import (
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// The Pod of an open attempt may exist although it is unseen. In two cases the Job wants to keep such
// a Pod, but may not ask for it again. It gives the attempt up once snapshots must have shown the Pod.

// giveUpIfClosed is for a Job that keeps the Pods that it has, but gets no more. It comes before the
// verdict, which a work queue gets only when it has no Pod left.
func giveUpIfClosed(pods *podSet, rules *rules, status *Status, lag time.Duration, now time.Time) {
	if pods.ledger.Unseen() > 0 && !status.judged() && rules.closed(status) {
		giveUpUnseen(&pods.ledger, lag, now)
	}
}

// giveUpIfCrowded is for a Job with more open attempts than its share, or its terminating Pods, leave
// room for. Giving them all up lets as many start as there is room for.
func giveUpIfCrowded(pods *podSet, rules *rules, status *Status, lag time.Duration, clock *timing.Clock) {
	l := &pods.ledger
	if l.Unseen() > 0 && !rules.closed(status) {
		t, awaited := pods.tally(rules, status), pods.terminating+len(pods.awaited(nil))
		if rules.awaitEnd && t.active+int64(awaited) > rules.wanted(t) || t.active > rules.places(t, pods.leaving(nil)) {
			giveUpUnseen(l, lag, clock.Now)
		} else {
			l.StoppedAsking = time.Time{}
		}
	}
	if l.Unseen() == 0 {
		l.StoppedAsking = time.Time{}
	} else if !l.StoppedAsking.IsZero() {
		l.WatchLag(l.StoppedAsking, lag, clock)
	}
}

func giveUpUnseen(l *ledger.Draft, lag time.Duration, now time.Time) {
	if l.StoppedAsking.IsZero() {
		l.StoppedAsking = now
	}
	if l.LagPassed(l.StoppedAsking, lag) {
		for _, attempt := range l.UnseenAttempts() {
			l.Settle(attempt.Slot)
		}
	}
}
