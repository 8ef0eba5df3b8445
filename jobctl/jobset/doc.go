// Package jobset makes the decisions of the JobSet controller: it starts, restarts and ends several
// Jobs as one. [Reconcile] takes a [JobSet], made by [New], and a [Snapshot] of its Jobs, and returns
// a [Plan]. It holds no rule of a Job: run each one with package jobctl, or leave it to Kubernetes.
//
// A role is an entry of replicatedJobs, and a child is one of its Jobs. A child keeps its name when it
// is restarted, so its attempts are told apart by their numbers: see [Ref].
//
// The promises and the caller's duties are those of package jobctl, with children for Pods. Delete or
// update only the attempt that a plan names, and list a child for as long as it or its Pods exist.
package jobset
