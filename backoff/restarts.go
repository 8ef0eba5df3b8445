package backoff

import (
	"cmp"
	"math"
	"time"
)

// Restarts paces the in-place restarts of one container. The zero value does as a Kubernetes
// node does: the first restart is immediate, later ones wait 10s, doubling up to 5 minutes, and
// a run of more than 10 minutes starts the sequence again.
//
//	delay, restarts = restarts.Next(ran)
//	time.Sleep(delay)
type Restarts struct {
	// Curve gives the delays from the second restart on. If zero, it is the node's.
	Curve Curve
	// ResetAfter is the run time beyond which the streak is forgotten. If not positive, it is
	// 10 minutes.
	ResetAfter time.Duration
	// Streak counts the restarts since the last reset.
	Streak int
}

// Next takes how long the container ran before it exited. It returns how long to wait from that
// exit, and the value to ask at the next one.
func (r Restarts) Next(ran time.Duration) (delay time.Duration, next Restarts) {
	if r.Streak < 0 || ran > cmp.Or(max(r.ResetAfter, 0), 10*time.Minute) {
		r.Streak = 0
	}
	delay = cmp.Or(r.Curve, Exponential(10*time.Second, 2, 5*time.Minute)).Delay(r.Streak)
	if r.Streak < math.MaxInt {
		r.Streak++
	}
	return delay, r
}
