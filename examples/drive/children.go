package drive

import "time"

func childUID(owner *entry, name string) string { return newUID(owner.uid+"/"+name, time.Time{}) }

// child returns the owner's object of that name, or nil.
func (l *Loop) child(owner *entry, name string) *entry { return l.byUID[childUID(owner, name)] }

// addChild gives an owner a new object, unless it has it already. The child is saved before its first Pod
// starts, and with any status of the owner's that has seen it. If a user has taken its key, it runs all
// the same, and only List shows it.
func (l *Loop) addChild(owner, e *entry, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byUID[e.uid] == nil && owner.Deleted == "" {
		e.Key, e.Data, e.owner = owner.Key+"/"+name, owner.Data, owner
		l.addNew(e)
		l.push(owner)
	}
}
