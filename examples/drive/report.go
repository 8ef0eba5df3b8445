package drive

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/jobplan/jobplan/jobctl"
)

// Transition is one of a planner's transitions, such as a Job's Complete or a CronJob's Skipped, or one
// of the Loop's.
type Transition struct {
	Type, Reason, Message string
}

// The types of the Loop's own transitions. Their reason is Requested, TTLExpired or an owner's reason.
const (
	Deleted = "Deleted" // the object's Pods are being stopped
	Removed = "Removed" // they have stopped, and the object is gone
)

func (l *Loop) report(ctx context.Context, o *Object, t Transition) {
	if logger := l.options.Logger; logger != nil && logger.Enabled(ctx, slog.LevelInfo) {
		logger.InfoContext(ctx, t.Type, "key", o.Key, "reason", t.Reason, "message", t.Message)
	}
	if l.options.OnTransition != nil {
		l.reporting.Lock()
		defer l.reporting.Unlock()
		l.options.OnTransition(o.frozen(), t)
	}
}

func (l *Loop) reportAll(ctx context.Context, o *Object, transitions []jobctl.Transition) {
	for i := range transitions {
		t := &transitions[i]
		l.report(ctx, o, Transition{string(t.Type), string(t.Reason), t.Message})
	}
}

func (l *Loop) reportIdle() {
	if l.options.OnIdle != nil && !l.crew.closing.Load() {
		l.callBack(l.options.OnIdle)
	}
}

// callBack runs a user's function without the Loop's lock, which its caller holds.
func (l *Loop) callBack(f func()) {
	l.mu.Unlock()
	defer l.mu.Lock()
	l.reporting.Lock()
	defer l.reporting.Unlock()
	f()
}

func (l *Loop) logError(what string, err error, more ...any) {
	cmp.Or(l.options.Logger, slog.Default()).Error(what, append(more, "error", err)...)
}
