package jobtest

import "context"

// Failures returns what TestExecutor would report, by the name of the trial.
func Failures(ctx context.Context, setUp func() Rig) map[string]string {
	failures := map[string]string{}
	for _, trial := range trials {
		if result := trial.run(ctx, setUp()); result.failure != "" {
			failures[trial.name] = result.failure
		}
	}
	return failures
}
