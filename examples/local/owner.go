package local

import "slices"

// owner is the tasks of one Job or CronJob.
type owner struct {
	uid   string
	tasks []*task
	// byName is nil while the tasks are so few that searching them is quicker.
	byName  map[string]*task
	changed bool
}

const fewTasks = 16

// find returns a task, or nil. The owner may be nil.
func (o *owner) find(name string) *task {
	switch {
	case o == nil:
		return nil
	case o.byName != nil:
		return o.byName[name]
	}
	for _, t := range o.tasks {
		if t.name == name {
			return t
		}
	}
	return nil
}

func (o *owner) add(t *task) {
	t.owner, t.place, o.tasks = o, len(o.tasks), append(o.tasks, t)
	if o.byName != nil {
		o.byName[t.name] = t
	} else if len(o.tasks) > fewTasks {
		o.byName = map[string]*task{}
		for _, t := range o.tasks {
			o.byName[t.name] = t
		}
	}
}

func (o *owner) remove(t *task) {
	last := len(o.tasks) - 1
	o.tasks[last].place, o.tasks[t.place] = t.place, o.tasks[last]
	o.tasks[last], o.tasks = nil, o.tasks[:last]
	delete(o.byName, t.name)
}

// list sorts an owner's tasks into the three lists of a snapshot.
func list[T any](o *owner, convert func(*task) T) (_, _, _ []T) {
	if o == nil {
		return nil, nil, nil
	}
	var lists [3][]T
	room := make([]T, 0, len(o.tasks))
	for kind := running; kind <= failed; kind++ {
		for _, t := range o.tasks {
			if min(t.outcome, failed) == kind {
				room = append(room, convert(t))
			}
		}
		lists[kind], room = slices.Clip(room), room[len(room):]
	}
	return lists[running], lists[succeeded], lists[failed]
}
