// Package kube converts between Kubernetes objects and the types of jobctl and
// cronctl. It calls no API server, and needs no client. Package reconciler does.
//
// For a Job, [Job] and [Snapshot] give the arguments of jobctl.Reconcile, and
// [SetJobStatus] and [NewPod] turn its plan into objects; [Reconcile] decides on
// Pods directly. For a CronJob there are [CronJob], [CronSnapshot],
// [SetCronJobStatus] and [NewJob]. [SetJobSpec] and [SetCronJobSpec] put the
// library's specs into objects.
//
// [Pods] keeps a snapshot between calls. [JobStatus] and [CronStatus] are for custom
// resources, and importing this package teaches equality.Semantic the library's types.
//
// What batch/v1 has no field for travels in the [ExtensionsAnnotation] and the
// [LedgerAnnotation]. A write to the status subresource stores the status and
// the ledger together.
//
// To be cheap enough for every call, a value that is read from an object shares
// memory with it: treat both as read-only. Nothing that is written into an object
// is shared.
package kube
