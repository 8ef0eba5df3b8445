package selector

import "strconv"

// An Owner is a controller, such as a Job, that claims Pods by their labels.
type Owner struct {
	Namespace string
	UID       string
	Selector  Selector
	Deleting  bool // The owner's deletion has been requested.
}

// Pod is what ownership depends on in a Pod.
type Pod struct {
	Namespace     string
	Labels        map[string]string
	ControllerUID string // The UID in its controlling owner reference; empty if it has none.
	Deleting      bool   // The Pod's deletion has been requested.
}

// A Claim is what an owner should do about a Pod.
type Claim uint8

// The results of [Owner.Claim]. A Pod counts as the owner's after Keep and Adopt only.
const (
	Ignore  Claim = iota // Leave the Pod alone.
	Keep                 // The Pod is the owner's and still matches.
	Adopt                // The Pod is nobody's and matches: become its controller.
	Release              // The Pod no longer matches: give it up, without deleting it.
)

// Claim decides what the owner should do about a Pod. It ignores a Pod of another namespace or
// controller, and adopts none that is being deleted. An owner that is being deleted neither
// adopts nor releases.
func (o Owner) Claim(pod Pod) Claim {
	orphan := pod.ControllerUID == ""
	if pod.Namespace != o.Namespace || !orphan && pod.ControllerUID != o.UID {
		return Ignore
	}
	switch matches := o.Selector.Matches(pod.Labels); {
	case !orphan && matches:
		return Keep
	case o.Deleting:
		return Ignore
	case !orphan:
		return Release
	case matches && !pod.Deleting:
		return Adopt
	}
	return Ignore
}

// String returns the name of the claim's constant.
func (c Claim) String() string {
	if c > Release {
		return "Claim(" + strconv.Itoa(int(c)) + ")"
	}
	return [...]string{Ignore: "Ignore", Keep: "Keep", Adopt: "Adopt", Release: "Release"}[c]
}
