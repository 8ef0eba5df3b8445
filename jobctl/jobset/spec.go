package jobset

import (
	"cmp"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
)

// Spec says what a set is to do. It has the JSON names of jobset.x-k8s.io/v1alpha2, so the spec of a
// manifest unmarshals into it. It lacks what changes no decision: volumeClaimPolicies, scheduling and
// most of each Pod template belong in the caller's own type.
type Spec struct {
	Settings `json:",inline"`

	// ReplicatedJobs are the roles, in the order in which they start.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	ReplicatedJobs []Role `json:"replicatedJobs"`
}

// Settings is all of a set's spec but its roles. A custom resource can inline it beside roles of its
// own. A nil field takes its default.
type Settings struct {
	// SuccessPolicy says which children have to succeed. By default all do.
	// +optional
	SuccessPolicy *SuccessPolicy `json:"successPolicy,omitempty"`

	// FailurePolicy says what a child's failure means. Without one, it fails the set.
	// +optional
	FailurePolicy *FailurePolicy `json:"failurePolicy,omitempty"`

	// StartupPolicy can make each role wait until those before it are ready.
	// +optional
	StartupPolicy *StartupPolicy `json:"startupPolicy,omitempty"`

	// Network says how Pods find each other. The Service that it describes is the caller's to make.
	// +optional
	Network *Network `json:"network,omitempty"`

	// Coordinator picks a Pod, whose address every child and Pod gets as a label.
	// +optional
	Coordinator *Coordinator `json:"coordinator,omitempty"`

	// Suspend suspends the children, holds back new ones, and stops the deadline's clock.
	// +optional
	Suspend *bool `json:"suspend,omitempty"`

	// ActiveDeadlineSeconds is how long after its start the set fails. The set starts afresh when it
	// resumes, and when it restarts as a whole.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`

	// TTLSecondsAfterFinished is how long a finished set is kept.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`

	// ManagedBy names the controller that is to run the set.
	// +optional
	ManagedBy *string `json:"managedBy,omitempty"`

	// Extensions are the settings that JobSet lacks.
	// +optional
	Extensions Extensions `json:"extensions,omitzero"`
}

// Manager returns the name of the controller that is to run the set. A controller that shares its sets
// with others must leave theirs alone.
func (s Settings) Manager() string {
	return optional.Or(s.ManagedBy, "jobset.sigs.k8s.io/jobset-controller")
}

// Role is a number of children that are made from one template.
type Role struct {
	Name string `json:"name"`

	// GroupName joins roles whose children are numbered together in their labels. The default is "default".
	// +optional
	GroupName string `json:"groupName,omitempty"`

	// Replicas is the number of children. The default is 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Replicas *int32 `json:"replicas,omitempty"`

	// DependsOn lists the earlier roles that this one waits for.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5
	DependsOn []Dependency `json:"dependsOn,omitempty"`

	// Template describes the children. Their completionMode is Indexed and their restartPolicy
	// OnFailure, unless it says otherwise.
	Template JobTemplate `json:"template"`
}

// JobTemplate describes a child.
type JobTemplate struct {
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`
	Spec     jobctl.Spec      `json:"spec"`
}

// TemplateMetadata holds a child's labels and annotations.
type TemplateMetadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Dependency holds back the creation and resumption of a role's children until all the children of
// an earlier role have got far enough.
type Dependency struct {
	Name   string           `json:"name"`
	Status DependencyStatus `json:"status"`
}

// DependencyStatus says how far a role has to get.
// +kubebuilder:validation:Enum=Ready;Complete
type DependencyStatus string

// The statuses that a role can wait for.
const (
	DependencyReady    DependencyStatus = "Ready"    // each child is ready, or has succeeded
	DependencyComplete DependencyStatus = "Complete" // each child has succeeded
)

// SuccessPolicy says which children have to succeed for the set to.
type SuccessPolicy struct {
	Operator Operator `json:"operator"`
	// TargetReplicatedJobs names the roles whose children count. None means all.
	// +optional
	// +listType=atomic
	TargetReplicatedJobs []string `json:"targetReplicatedJobs,omitempty"`
}

// Operator says how many of the target children have to succeed.
// +kubebuilder:validation:Enum=All;Any
type Operator string

// The operators.
const (
	All Operator = "All"
	Any Operator = "Any"
)

// FailurePolicy says what a child's failure means.
type FailurePolicy struct {
	// MaxRestarts is the most restarts that count, of the whole set and of single children together.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxRestarts int32 `json:"maxRestarts,omitempty"`

	// RestartStrategy is Recreate, the default, or BlockingRecreate.
	// +optional
	RestartStrategy RestartStrategy `json:"restartStrategy,omitempty"`

	// Rules are tried in order. If none matches, the action is RestartJobSet.
	// +optional
	// +listType=atomic
	Rules []FailureRule `json:"rules,omitempty"`
}

// RestartStrategy says when a restarted child is created.
// +kubebuilder:validation:Enum=Recreate;BlockingRecreate
type RestartStrategy string

// The restart strategies.
const (
	Recreate         RestartStrategy = "Recreate"         // once its own last attempt has gone
	BlockingRecreate RestartStrategy = "BlockingRecreate" // once every old attempt has gone
)

// FailureRule matches a failed child if each of its lists does. An empty list matches any child.
type FailureRule struct {
	// Name is failurePolicyRule and the rule's position, unless it is given.
	// +optional
	Name   string        `json:"name,omitempty"`
	Action FailureAction `json:"action"`
	// +optional
	// +listType=atomic
	OnJobFailureReasons []jobctl.Reason `json:"onJobFailureReasons,omitempty"`
	// OnJobFailureMessagePatterns are Go regular expressions, which may match any part of the message.
	// +optional
	// +listType=atomic
	OnJobFailureMessagePatterns []string `json:"onJobFailureMessagePatterns,omitempty"`
	// +optional
	// +listType=atomic
	TargetReplicatedJobs []string `json:"targetReplicatedJobs,omitempty"`
}

// FailureAction says what is done about a failed child.
// +kubebuilder:validation:Enum=FailJobSet;RestartJobSet;RestartJobSetAndIgnoreMaxRestarts;RestartJob;RestartJobAndIgnoreMaxRestarts
type FailureAction string

// The actions. A restart that counts fails the set instead, once maxRestarts is reached.
const (
	FailJobSet                        FailureAction = "FailJobSet"
	RestartJobSet                     FailureAction = "RestartJobSet"
	RestartJobSetAndIgnoreMaxRestarts FailureAction = "RestartJobSetAndIgnoreMaxRestarts"
	RestartJob                        FailureAction = "RestartJob"
	RestartJobAndIgnoreMaxRestarts    FailureAction = "RestartJobAndIgnoreMaxRestarts"
)

// StartupPolicy says whether roles start together.
type StartupPolicy struct {
	StartupPolicyOrder StartupOrder `json:"startupPolicyOrder"`
}

// StartupOrder is AnyOrder, the default, or InOrder.
// +kubebuilder:validation:Enum=AnyOrder;InOrder
type StartupOrder string

// The startup orders.
const (
	AnyOrder StartupOrder = "AnyOrder"
	InOrder  StartupOrder = "InOrder" // a role waits until all those before it are ready
)

// Network describes the headless Service through which Pods find each other.
type Network struct {
	// EnableDNSHostnames gives the Pods a subdomain. The default is true.
	// +optional
	EnableDNSHostnames *bool `json:"enableDNSHostnames,omitempty"`
	// Subdomain names the Service. If it is empty, the set's name is used.
	// +optional
	Subdomain string `json:"subdomain,omitempty"`
	// PublishNotReadyAddresses is for the Service. The default is true.
	// +optional
	PublishNotReadyAddresses *bool `json:"publishNotReadyAddresses,omitempty"`
}

// Coordinator picks one Pod of an Indexed role.
type Coordinator struct {
	ReplicatedJob string `json:"replicatedJob"`
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	JobIndex int32 `json:"jobIndex,omitempty"`
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	PodIndex int32 `json:"podIndex,omitempty"`
}

// Extensions are the settings that JobSet lacks. Each is off by default.
type Extensions struct {
	// Backoff delays each restart by a curve over the number of restarts: the set's, or for a restart
	// of one child, that child's. An empty Backoff is 10 s, doubling up to 10 minutes.
	// +optional
	Backoff *jobctl.Backoff `json:"backoff,omitempty"`

	// Roles has the extensions of single roles, by their names.
	// +optional
	Roles map[string]RoleExtensions `json:"roles,omitempty"`

	// Stop ends the set, unless its children have decided it already.
	// +optional
	Stop *jobctl.Stop `json:"stop,omitempty"`
}

// RoleExtensions are the extensions of one role. With either limit, the restarts that the role's
// failures cause no longer count towards the failurePolicy's maxRestarts.
type RoleExtensions struct {
	// MaxRestarts is the most restarts that the role's children may cause between them.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxRestarts *int32 `json:"maxRestarts,omitempty"`

	// MaxRestartsPerJob is the most that each child may cause. A restart of the whole set counts
	// against all the role's children.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxRestartsPerJob *int32 `json:"maxRestartsPerJob,omitempty"`

	// KeepSuccess spares the children that have succeeded when the whole set restarts.
	// +optional
	KeepSuccess bool `json:"keepSuccess,omitempty"`
}

func (e RoleExtensions) hasBudget() bool { return e.MaxRestarts != nil || e.MaxRestartsPerJob != nil }

func (a FailureAction) restartsOneJob() bool {
	return a == RestartJob || a == RestartJobAndIgnoreMaxRestarts
}

func (r *Role) replicas() int32 { return optional.Or(r.Replicas, 1) }
func (r *Role) group() string   { return cmp.Or(r.GroupName, "default") }

func (s *Settings) suspended() bool { return optional.Or(s.Suspend, false) }

func (s *Settings) inOrder() bool {
	return s.StartupPolicy != nil && s.StartupPolicy.StartupPolicyOrder == InOrder
}

// sharedWithJob returns the settings that a Job has too, under the same paths, so that jobctl can check
// and copy them.
func (s *Settings) sharedWithJob() jobctl.Settings {
	return jobctl.Settings{
		Suspend: s.Suspend, ActiveDeadlineSeconds: s.ActiveDeadlineSeconds, TTLSecondsAfterFinished: s.TTLSecondsAfterFinished,
		ManagedBy: s.ManagedBy, Extensions: jobctl.Extensions{Backoff: s.Extensions.Backoff, Stop: s.Extensions.Stop},
	}
}
