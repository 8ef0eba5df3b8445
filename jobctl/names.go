package jobctl

import (
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// Where the Pods of an Indexed Job find their index and its history.
const (
	IndexEnv = "JOB_COMPLETION_INDEX"
	// IndexKey is both a label and an annotation.
	IndexKey = "batch.kubernetes.io/job-completion-index"

	failuresKey = "batch.kubernetes.io/job-index-failure-count"
	ignoredKey  = "batch.kubernetes.io/job-index-ignored-failure-count"
)

// Stamp is what a Pod gets on top of the caller's template.
type Stamp struct {
	// Labels include those of Spec.Template.
	Labels      map[string]string
	Annotations map[string]string
	// Env is for every container, init containers too, that does not set the
	// variable itself.
	Env map[string]string
	// Hostname is empty unless the Job is Indexed.
	Hostname string
}

// Stamp returns the labels, annotations, environment and hostname of a Pod that
// is to be created. The maps are the caller's to keep.
func (j Job) Stamp(c Creation) Stamp {
	stamp := Stamp{Labels: maps.Clone(j.Spec.Template.Metadata.Labels)}
	if stamp.Labels == nil {
		stamp.Labels = map[string]string{}
	}
	if optional.Or(j.Spec.CompletionMode, NonIndexed) != Indexed {
		return stamp
	}
	index := strconv.Itoa(int(c.Slot))
	stamp.Labels[IndexKey] = index
	stamp.Annotations = map[string]string{IndexKey: index}
	stamp.Env = map[string]string{IndexEnv: index}
	stamp.Hostname = hostname(j.Name, c.Slot)
	if j.Spec.BackoffLimitPerIndex != nil {
		stamp.Annotations[failuresKey] = strconv.Itoa(int(c.Failures))
		if c.Ignored > 0 {
			stamp.Annotations[ignoredKey] = strconv.Itoa(int(c.Ignored))
		}
	}
	return stamp
}

func hostname(job string, index int32) string { return job + "-" + strconv.Itoa(int(index)) }

// Identify sets Slot and Attempt in each of the Pods whose name a plan of this
// Job could have given, and leaves the others as they are. It tells a backend
// that stores only names each Pod's index, and saves Reconcile from doing the
// same on a copy of the snapshot.
func (j Job) Identify(pods []Pod) {
	names := j.namer()
	for i := range pods {
		if slot, attempt, ok := names.parse(pods[i].Name); ok {
			pods[i].Slot, pods[i].Attempt = slot, attempt
		}
	}
}

// namer makes and reads Pod names, which have the form job-slot-tag-attempt.
type namer struct {
	job string
	// tag stands for the Job's UID, in Pod names and in the ledger. Both are stored, so the way to
	// work it out can never change.
	tag uint32
}

func (j *Job) namer() namer {
	h := fnv.New64a()
	h.Write([]byte(j.UID))
	// Multiplying carries a difference in the last byte up to the bits we keep.
	return namer{j.Name, uint32(h.Sum64() * 0x9E3779B97F4A7C15 >> (64 - ledger.OwnerBits))}
}

const tagLen = ledger.OwnerBits / 5

func (n *namer) tagText() (text [tagLen]byte) {
	for i := range text {
		text[i] = "0123456789abcdefghjkmnpqrstvwxyz"[n.tag>>(5*i)&31]
	}
	return text
}

// maxNameLen lets a Pod's name serve as its hostname.
const maxNameLen = 63

// prefix returns as much of the Job's name as fits before a suffix of that many bytes.
func (n *namer) prefix(suffixLen int) string {
	if len(n.job)+suffixLen <= maxNameLen {
		return n.job
	}
	return strings.TrimRight(n.job[:maxNameLen-suffixLen], ".")
}

func (n *namer) name(a ledger.Attempt) string {
	tag := n.tagText()
	suffix := strconv.AppendInt(append(make([]byte, 0, 32), '-'), int64(a.Slot), 10)
	suffix = append(append(suffix, '-'), tag[:]...)
	suffix = strconv.AppendInt(append(suffix, '-'), int64(a.Number), 10)
	return n.prefix(len(suffix)) + string(suffix)
}

func (n *namer) parse(name string) (slot, attempt int32, ok bool) {
	rest, attempt, ok := cutNumber(name)
	tag, dash := n.tagText(), len(rest)-tagLen-1
	if !ok || attempt == 0 || dash < 0 || rest[dash] != '-' || rest[dash+1:] != string(tag[:]) {
		return 0, 0, false
	}
	rest, slot, ok = cutNumber(rest[:dash])
	return slot, attempt, ok && rest == n.prefix(len(name)-len(rest))
}

// identified returns a Pod of a list with its slot and attempt, and with the slot -1 if it is an
// adopted Pod without an index. If the caller left those out, it replaces the list by a copy in
// which all the Pods have them.
func (n *namer) identified(list *[]Pod, i int) *Pod {
	pod := &(*list)[i]
	if !pod.adopted() {
		return pod
	}
	if _, _, planned := n.parse(pod.Name); !planned && !pod.lacksIndex() {
		return pod
	}
	*list = slices.Clone(*list)
	for k := range *list {
		pod := &(*list)[k]
		if slot, attempt, planned := n.parse(pod.Name); planned && pod.adopted() {
			pod.Slot, pod.Attempt = slot, attempt
		} else if pod.lacksIndex() {
			pod.Slot = -1
		}
	}
	return &(*list)[i]
}

// cutNumber cuts a dash and a number, written as strconv would, off the end of s.
func cutNumber(s string) (rest string, n int32, ok bool) {
	dash := strings.LastIndexByte(s, '-')
	digits := s[dash+1:]
	if dash < 0 || digits == "" || digits[0] < '0' || digits[0] > '9' || digits[0] == '0' && len(digits) > 1 {
		return "", 0, false
	}
	value, err := strconv.ParseInt(digits, 10, 32)
	return s[:dash], int32(value), err == nil
}
