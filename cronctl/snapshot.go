package cronctl

import "time"

// Snapshot is what the caller sees of one CronJob's runs. Their order does not matter, and each is
// listed once.
//
// A run that no plan asked for, such as a Job made by hand, takes part in the concurrency policy
// and the history, but its failure is not recorded in the status.
type Snapshot struct {
	// Running holds every run that has not ended, those being deleted too.
	Running []Run
	// Succeeded and Failed hold each ended run until it has been released, and after that for as
	// long as it exists: they are the history that is trimmed. A run that was lost, or refused for
	// good, is listed as failed.
	Succeeded, Failed []Run

	// Now is the present time. It is required.
	Now time.Time
	// Lag is how far the lists may be behind: they show everything that happened up to Now minus
	// Lag. It is zero for an executor that knows.
	Lag time.Duration
	// Monotonic promises that no snapshot is older than an earlier one, as with one informer. A run
	// that was seen and is then absent has gone, whatever the Lag.
	Monotonic bool
	// OnlyNew is for a CronJob with thousands of runs, which then add nothing to the cost of a round.
	// It says that the lists leave out every run that the last saved plan was told of, and that neither
	// those runs nor the spec have changed since. The plan's Status.Active leaves them out too.
	OnlyNew bool
}

// Run is what the caller sees of one run. Only Name is required.
type Run struct {
	Name string
	// UID is passed on to Status.Active.
	UID string

	// Started orders the history. Finished orders the outcomes, and goes into the status.
	Started, Finished time.Time

	// Deleting says that the run has been told to go, by anyone.
	Deleting bool
	// Released says that a plan's Release has been carried out for the run.
	Released bool
	// Disowned says that the name is taken by something that is not the CronJob's, or that the run
	// has stopped being the CronJob's. It is neither counted, waited for nor deleted.
	Disowned bool
}
