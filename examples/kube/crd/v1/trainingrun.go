package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// TrainingRun starts workers and, once they are ready, a launcher, whose success ends it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].reason`
// +kubebuilder:printcolumn:name=Workers,type=integer,JSONPath=.spec.workers
// +kubebuilder:printcolumn:name=Restarts,type=integer,JSONPath=.status.restarts
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type TrainingRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec TrainingRunSpec `json:"spec"`
	// +optional
	Status kube.SetStatus `json:"status,omitzero"`
}

// TrainingRunSpec is every setting of a set, and what its roles, workers and launcher, run.
type TrainingRunSpec struct {
	jobset.Settings `json:",inline"`

	// Image has the programs.
	// +kubebuilder:default=busybox
	Image string `json:"image,omitempty"`
	// Workers is the number of workers.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	Workers int32 `json:"workers"`
	// WorkerCommand is the program of each worker, and its arguments.
	WorkerCommand []string `json:"workerCommand"`
	// LauncherCommand is that of the launcher.
	LauncherCommand []string `json:"launcherCommand"`
}

// TrainingRunList is a list of TrainingRuns.
// +kubebuilder:object:root=true
type TrainingRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TrainingRun `json:"items"`
}
