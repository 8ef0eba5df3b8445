// Package jobset makes the decisions of the JobSet controller: it starts, restarts and ends several
// Jobs as one. [Reconcile] takes a [JobSet], made by [New], and a [Snapshot] of its Jobs, and returns
// a [Plan]. It holds no rule of a Job: run each one with package jobctl, or leave it to Kubernetes.
//
// A role is an entry of replicatedJobs, and a child is one of its Jobs. A child keeps its name when it
// is restarted, so its attempts are told apart by their numbers: see [Ref].
//
// The promises are those of package jobctl, and so are the caller's duties, with children for Pods:
//
//  1. Save Plan.Status, on condition that nobody else has written. Before any Create, do that or
//     confirm the status by a fresh read, even if it is unchanged. If this fails, stop.
//  2. Delete, and then update, only the attempt that is named. Not found is success. If a deletion
//     fails, create nothing.
//  3. Create, at most one child for a name. Already exists is success.
//  4. Release. This can trail behind.
//  5. Apply only the latest saved plan, from one place, and let its calls end before taking the next
//     snapshot.
//  6. Keep a child until it is released, and list it for as long as it or its Pods exist.
//  7. Report a child that will never be seen: as Failed, or as Disowned if its name is taken.
package jobset
