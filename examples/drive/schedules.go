package drive

import (
	"sync"

	"github.com/jobplan/jobplan/cronctl"
)

// schedules lets CronJobs that tick alike share one parsed schedule, which is a third of a CronJob's memory.
type schedules struct {
	mu sync.Mutex
	// examples has a CronJob for each of some recent schedules and zones.
	examples map[[2]string]cronctl.CronJob
}

// load is [cronctl.CronJob.Load].
func (s *schedules) load(c cronctl.CronJob) cronctl.CronJob {
	const mostExamples = 2048
	key := [2]string{c.Spec.Schedule}
	if c.Spec.TimeZone != nil {
		key[1] = *c.Spec.TimeZone
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if example, ok := s.examples[key]; ok {
		return c.LoadLike(example)
	}
	if s.examples == nil || len(s.examples) == mostExamples {
		s.examples = map[[2]string]cronctl.CronJob{}
	}
	c = c.Load()
	example := c
	example.Spec.JobTemplate, example.Status = nil, cronctl.Status{} // which could be large
	s.examples[key] = example
	return c
}
