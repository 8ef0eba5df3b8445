// Package jobctl makes the decisions of the Kubernetes Job controller, and does
// nothing else. The caller says what it sees; jobctl says what to create, what
// to delete and what the status becomes.
//
// [Decide] is for callers who have only counts. [Reconcile] is for callers who
// have Pods: it takes a [Job], made by [New], and a [Snapshot], and returns a
// [Plan].
//
// # Promises
//
//   - Pure. A decision reads no clock, does no I/O and changes no input. The
//     order of the Pods in a snapshot does not matter.
//   - Nothing else to remember. A process that dies, and reloads [Status] from
//     JSON, goes on to the same decisions.
//   - Exactly once. No Pod is counted or started twice, and parallelism holds,
//     although snapshots lag and a plan is applied in part or again.
//   - Cost follows live Pods. Time and the size of the status grow with peak
//     parallelism and the gaps in the index lists, never with completions.
//   - Explained. Every action and wait has a [Reason], and a plan prints.
//
// # The caller's duties
//
//  1. Save Plan.Status, on condition that nobody else has written. Before any
//     Create, do that or confirm the status by a fresh read, even if it is
//     unchanged. If this fails, stop.
//  2. Delete. Not found is success. If a deletion fails, create nothing.
//  3. Create, at most one Pod for a name. Already exists is success.
//  4. Release. This can trail behind.
//  5. Apply only the latest saved plan, from one place, and let its calls end
//     before taking the next snapshot.
//  6. Keep an ended Pod in the snapshot until it is released.
//  7. Report a Pod that will never be seen: as failed with [PodLost] or
//     [PodRefused], or as Disowned if its name is taken.
//
// Package examples/drive is a loop that keeps them, and jobctl/jobtest tests
// whether an executor does.
package jobctl
