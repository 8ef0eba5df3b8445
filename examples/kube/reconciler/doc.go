// Package reconciler runs Jobs, schedules and sets of Jobs on Kubernetes, in a controller-runtime manager.
//
// An operator says what its resource means: [Jobs] gives it Pods, [Schedules] gives it an
// object of any kind at each tick, and [Sets] gives it batch/v1 Jobs that start, restart and
// end as one. The package does the rest: it keeps its caches safe
// to decide on, saves the status, paces its requests, and deals with finalizers, lost Pods,
// taken names, adoption, deleted owners, events and metrics. [BatchJobs] runs batch/v1 Jobs.
//
// The resource is called the owner, and its Pods, runs or Jobs are its children. Owners are read
// from the manager's cache. Children have a cache of their own here, which keeps only what
// decisions read. Nothing that is kept in memory is needed after a restart.
package reconciler
