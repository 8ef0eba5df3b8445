// Package sim runs Pods on a virtual clock. No command is run and no time is
// waited for: a function of yours gives each Pod its [Fate].
//
// A [Cluster] holds the Pods of any number of Jobs, and is an executor for the
// loop in examples/drive or for one of your own. [Play] brings its own loop: it
// runs one Job to its end, through any [Fault] that you choose.
package sim
