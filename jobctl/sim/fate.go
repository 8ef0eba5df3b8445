package sim

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Fates decides how each run goes. It is asked once for a run: when the Pod is
// created, and again whenever it restarts in place.
type Fates func(Run) Fate

// Run is one run of a Pod.
type Run struct {
	// Job and UID are those of the Pod's Job.
	Job, UID string
	Pod      jobctl.Creation
	// Number counts the earlier runs of all the Job's Pods.
	Number int
}

// Forever is a duration that never ends.
const Forever time.Duration = math.MaxInt64

// Fate is how one run goes. The zero value succeeds at once.
type Fate struct {
	// Pending is how long a new Pod takes to start, its init containers included.
	Pending time.Duration
	// Duration is how long it then takes for Container to exit with ExitCode.
	Duration time.Duration
	ExitCode int32
	// Container is the template's first regular one, unless this names another. All
	// others exit with 0. A Pod whose init container is going to fail stays pending.
	// A sidecar's exit does not end its Pod: it restarts, whatever the restartPolicy.
	Container string
	// Mishap, if any, happens in place of that exit.
	Mishap Mishap

	// Stopping is how long the Pod takes to stop once it is deleted. With Forever it
	// is stuck until it is deleted by force.
	Stopping time.Duration
	// Graceful makes a running Pod succeed when it is stopped. Otherwise it exits
	// with 143, or with 137 if it is deleted by force.
	Graceful bool
}

// Mishap is something that the world does to a Pod.
type Mishap uint8

// The mishaps. Refused and NameTaken happen at once, and nothing runs.
const (
	Evicted   Mishap = iota + 1 // it gets the condition PodDisrupted, and is deleted
	Lost                        // it fails with the condition PodLost, and no exit code
	Orphaned                    // it stops being the Job's, and is listed as Disowned
	Refused                     // it fails with the condition PodRefused
	NameTaken                   // it is listed as Disowned
	Preempted                   // it is listed as Preempted, and is deleted
)

// Script gives each Job's first, second... run those fates. The last one repeats.
func Script(fates ...Fate) Fates {
	if len(fates) == 0 {
		fates = []Fate{{}}
	}
	return func(r Run) Fate { return fates[min(r.Number, len(fates)-1)] }
}

// ParseScript reads a Script of run times and exit codes, such as "5s:1,30s:0".
// An exit code that is left out is 0.
func ParseScript(text string) (Fates, error) {
	var fates []Fate
	for entry := range strings.SplitSeq(text, ",") {
		runTime, exitCode, hasCode := strings.Cut(entry, ":")
		duration, err := time.ParseDuration(strings.TrimSpace(runTime))
		if err != nil || duration < 0 {
			return nil, fmt.Errorf("entry %d, %q: the run time must be a duration such as 30s, and not negative", len(fates)+1, entry)
		}
		code, err := strconv.ParseUint(strings.TrimSpace(exitCode), 10, 8)
		if hasCode && err != nil {
			return nil, fmt.Errorf("entry %d, %q: the exit code must be a number from 0 to 255", len(fates)+1, entry)
		}
		fates = append(fates, Fate{Duration: duration, ExitCode: int32(code)})
	}
	return Script(fates...), nil
}
