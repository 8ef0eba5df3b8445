package jobset

// count puts the numbers of children into the status of each role.
func (r *round) count() {
	for _, of := range r.roles {
		for i := of.first; i < of.end; i++ {
			switch state, child := r.entries[i].state, r.latest(i); {
			case state == succeeded:
				of.status.Succeeded++
			case state == failed:
				of.status.Failed++
			case child != nil:
				of.status.Ready += oneIf(child.Ready)
				of.status.Active += oneIf(child.Active)
				of.status.Suspended += oneIf(child.Suspended)
			}
		}
	}
}

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}

// reached reports whether all of a role's children have got that far, once they are counted.
func (of *role) reached(status DependencyStatus) bool {
	n := of.status.Succeeded
	if status == DependencyReady {
		n += of.status.Ready
	}
	return n == of.replicas()
}
