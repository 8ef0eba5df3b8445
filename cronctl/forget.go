package cronctl

import "cmp"

// occupancy counts the runs that take up room.
type occupancy struct {
	running int // seen, and unfinished
	open    int // to be created, or created and not yet seen
	hidden  int // not seen, and either gone or hidden by the lag
}

// obstacle returns why another run cannot start, if it cannot. A capacity of 0 is no limit.
func (n *occupancy) obstacle(capacity int) Reason {
	switch {
	case capacity > 0 && n.running+n.open >= capacity:
		return ReasonAlreadyActive
	case capacity > 0 && n.running+n.open+n.hidden >= capacity, n.open >= MaxPlanned:
		return ReasonRunsUnseen
	}
	return ""
}

// forget drops the entries of runs that the snapshot would show by now if they existed, and returns
// the count of those that remain.
func forget(l *draft, runs runSet, rules *rules, report *report) occupancy {
	left, finder := occupancy{running: runs.count(listedRun.running)}, runFinder{runs: runs}
	for i, e := range l.entries {
		switch {
		case e.state == open:
			left.open++
		case finder.find(e.name) != nil:
		case rules.mayBeHidden(e):
			left.hidden++
		case e.state != postponed:
			event, reason := Withdrawn, cmp.Or(e.why, ReasonMissing)
			if e.wasSeen() {
				event = Ended
			}
			if e.stopping() {
				reason = ReasonReplaced
			}
			report.addRun(event, reason, e)
			l.edit(i).state = settled
		}
	}
	l.dropSettled()
	return left
}
