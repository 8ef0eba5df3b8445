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
// # The caller's duties
//
// For a caller that keeps these, no tick runs twice, none is dropped without a [Transition] that
// says why, and the concurrency policy holds, although snapshots lag, the process dies anywhere, and
// the latest plan is applied in part or again.
//
//  1. Save Plan.Status on condition that nobody else has written. Before any Create, do that or
//     confirm the status by a fresh read. If it fails, stop.
//  2. Delete. Not found is success. If one fails, create nothing this round.
//  3. Create, at most one run for a name. Already exists is success.
//  4. Release. This can trail behind.
//  5. Apply only the latest saved plan, from one place, and let its calls end before taking the
//     next snapshot.
//  6. Keep a run in the snapshot until it is released.
//  7. Report a run that will never be seen: as failed if it was lost or refused for good, and as
//     [Run.Disowned] if its name is taken.
//
// Call again at Plan.Wake, and whenever the spec or a run changes.
package cronctl
