// Package conformance holds tests only. They run the Job and CronJob controllers of Kubernetes
// beside jobplan and compare what each decides, and they time jobplan beside its peers.
//
// The method and the results are in docs/conformance.md and docs/performance.md.
package conformance
