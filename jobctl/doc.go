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
// They hold for a caller that saves each plan's status before it acts, and keeps
// the other [duties]. Package examples/drive is a loop that does, and
// jobctl/jobtest tests whether an executor does.
//
// [duties]: https://github.com/jobplan/jobplan/blob/main/docs/embedding.md#your-duties
package jobctl
