// Package crontest is for testing code that embeds cronctl, or that does the same work in its own
// way.
//
// [Schedules], [Specs] and [States] are rapid generators, limited to each [Feature] that the code
// under test supports.
//
// [Histories] generates whole runs of a CronJob, in which time passes, runs end and each chosen
// [Fault] may strike. [HistoriesOf] puts a planner of yours through them.
//
// A [Checker] tests the plain events of any controller, and names the [Invariant] that broke.
package crontest
