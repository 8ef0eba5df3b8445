// Package cronctl makes the decisions of a CronJob controller, and nothing else.
//
// A [Schedule] is a cron expression in a time zone. It finds and counts its ticks without walking
// from one to the next, and is right at clock changes.
//
// A [CronJob] starts a run at each tick. [Reconcile] takes the CronJob and a [Snapshot] of its runs,
// and returns a [Plan]: the next status, the runs to delete, create and release, and when to call
// again. It reads no clock, does no I/O and changes none of its inputs. A run is only a name and a
// tick, so it can be any kind of work; [CronJob.Stamp] makes a Job of it.
//
// No tick runs twice, none is dropped without a [Transition] that says why, and the concurrency
// policy holds, although snapshots lag, the process dies anywhere, and the latest plan is applied in
// part or again. For that the caller keeps the duties of package jobctl, with runs for Pods, and
// calls again at Plan.Wake and whenever the spec or a run changes.
package cronctl
