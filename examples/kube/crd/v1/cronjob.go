package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
)

// CronJob is a batch/v1 CronJob that jobplan's controller runs, and that has extensions.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=jcj
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 52",message="the name must be at most 52 characters, which leaves room in the names of its Jobs"
// +kubebuilder:printcolumn:name=Schedule,type=string,JSONPath=.spec.schedule
// +kubebuilder:printcolumn:name=Zone,type=string,JSONPath=.spec.timeZone
// +kubebuilder:printcolumn:name=Active,type=integer,JSONPath=.status.running
// +kubebuilder:printcolumn:name=Last,type=date,JSONPath=.status.lastScheduleTime
// +kubebuilder:printcolumn:name=Next,type=string,JSONPath=.status.nextScheduleTime
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type CronJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec CronJobSpec `json:"spec"`
	// +optional
	Status kube.CronStatus `json:"status,omitzero"`
}

// CronJobSpec is every setting of a CronJob, and the Job to start.
type CronJobSpec struct {
	cronctl.Settings `json:",inline"`

	// JobTemplate is as in batch/v1. The controller checks it, because a schema would refuse
	// templates that batch/v1 takes, such as one with "cpu: 0.5".
	// +kubebuilder:pruning:PreserveUnknownFields
	JobTemplate runtime.RawExtension `json:"jobTemplate"`
}

// CronJobList is a list of CronJobs.
// +kubebuilder:object:root=true
type CronJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []CronJob `json:"items"`
}
