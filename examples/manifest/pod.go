package manifest

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jobplan/jobplan/internal/dnsname"
	"github.com/jobplan/jobplan/jobctl"
)

// PodTemplate holds the parts of a Pod template that bear on running its commands.
// A part whose presence is all that matters is left as JSON.
type PodTemplate struct {
	Metadata Metadata `json:"metadata,omitzero"`
	Spec     PodSpec  `json:"spec"`

	// Path is where the template is in its object, such as "spec.template".
	Path string `json:"path,omitempty"`
	// JSON is the whole template. It is the same however the file was written.
	JSON json.RawMessage `json:"json,omitempty"`
}

// Metadata is what a user writes in an object's or a template's metadata.
type Metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// PodSpec is part of Kubernetes' PodSpec.
type PodSpec struct {
	InitContainers                []Container       `json:"initContainers,omitempty"`
	Containers                    []Container       `json:"containers,omitempty"`
	TerminationGracePeriodSeconds *int64            `json:"terminationGracePeriodSeconds,omitempty"`
	ActiveDeadlineSeconds         *int64            `json:"activeDeadlineSeconds,omitempty"`
	Hostname                      string            `json:"hostname,omitempty"`
	ServiceAccountName            string            `json:"serviceAccountName,omitempty"`
	ServiceAccount                string            `json:"serviceAccount,omitempty"` // an older name, which counts if the other is empty
	SchedulingGates               []json.RawMessage `json:"schedulingGates,omitempty"`
	SecurityContext               Fields            `json:"securityContext,omitempty"`
}

// Container is part of Kubernetes' Container.
type Container struct {
	Name       string   `json:"name"`
	Image      string   `json:"image,omitempty"`
	Command    []string `json:"command,omitempty"`
	Args       []string `json:"args,omitempty"`
	Env        []EnvVar `json:"env,omitempty"`
	WorkingDir string   `json:"workingDir,omitempty"`
	// RestartPolicy is Always for an init container that is a sidecar.
	RestartPolicy jobctl.RestartPolicy `json:"restartPolicy,omitempty"`

	RestartPolicyRules []json.RawMessage `json:"restartPolicyRules,omitempty"`
	EnvFrom            []json.RawMessage `json:"envFrom,omitempty"`
	VolumeMounts       []json.RawMessage `json:"volumeMounts,omitempty"`
	VolumeDevices      []json.RawMessage `json:"volumeDevices,omitempty"`
	Lifecycle          Fields            `json:"lifecycle,omitempty"`
	StartupProbe       Fields            `json:"startupProbe,omitempty"`
	LivenessProbe      Fields            `json:"livenessProbe,omitempty"`
	ReadinessProbe     Fields            `json:"readinessProbe,omitempty"`
	Resources          Fields            `json:"resources,omitempty"`
	SecurityContext    Fields            `json:"securityContext,omitempty"`
}

// Fields is a struct that is left as JSON.
type Fields map[string]json.RawMessage

// EnvVar is one variable of a container's environment.
type EnvVar struct {
	Name      string     `json:"name"`
	Value     string     `json:"value,omitempty"`
	ValueFrom *EnvSource `json:"valueFrom,omitempty"`
}

// EnvSource says where a variable's value comes from. One field is set.
type EnvSource struct {
	FieldRef         *FieldRef `json:"fieldRef,omitempty"`
	ResourceFieldRef Fields    `json:"resourceFieldRef,omitempty"`
	ConfigMapKeyRef  Fields    `json:"configMapKeyRef,omitempty"`
	SecretKeyRef     Fields    `json:"secretKeyRef,omitempty"`
	FileKeyRef       Fields    `json:"fileKeyRef,omitempty"`
}

// FieldRef names a field of the Pod, such as "metadata.name".
type FieldRef struct {
	FieldPath string `json:"fieldPath"`
}

// checkPod checks what jobctl leaves to the owner of the template.
func (f *faults) checkPod(pod *PodTemplate) {
	spec, path := &pod.Spec, pod.Path+".spec"
	if _, misplaced := pod.Metadata.Annotations[ExtensionsAnnotation]; misplaced {
		f.addf(pod.Path+"."+extensionsPath, "belongs in the Job's metadata, not the Pod's")
	}
	if len(spec.Containers) == 0 {
		f.addf(path+".containers", "is required")
	}
	if seconds := spec.ActiveDeadlineSeconds; seconds != nil && *seconds < 1 {
		f.addf(path+".activeDeadlineSeconds", "must be at least 1, not %d", *seconds)
	}
	if seconds := spec.TerminationGracePeriodSeconds; seconds != nil && *seconds < 0 {
		f.addf(path+".terminationGracePeriodSeconds", "must be at least 0, not %d", *seconds)
	}
	names := map[string]bool{}
	for i := range spec.InitContainers {
		f.checkContainer(fmt.Sprintf("%s.initContainers[%d]", path, i), &spec.InitContainers[i], names)
	}
	for i := range spec.Containers {
		f.checkContainer(fmt.Sprintf("%s.containers[%d]", path, i), &spec.Containers[i], names)
	}
}

func (f *faults) checkContainer(path string, c *Container, names map[string]bool) {
	switch {
	case c.Name == "":
		f.addf(path+".name", "is required")
	case names[c.Name]:
		f.addf(path+".name", "%.80q is the name of another container", c.Name)
	default:
		f.add(path+".name", dnsname.Label(c.Name))
	}
	names[c.Name] = true
	switch c.RestartPolicy {
	case "", jobctl.RestartAlways, jobctl.RestartNever, jobctl.RestartOnFailure:
	default:
		f.addf(path+".restartPolicy", "must be Always, Never or OnFailure, not %.80q", c.RestartPolicy)
	}
	for i, v := range c.Env {
		if v.Name == "" || strings.ContainsFunc(v.Name, func(r rune) bool { return r < ' ' || r > '~' || r == '=' }) {
			f.addf(fmt.Sprintf("%s.env[%d].name", path, i), "must be printable ASCII without =, not %.80q", v.Name)
		}
		if v.ValueFrom != nil && v.Value != "" {
			f.addf(fmt.Sprintf("%s.env[%d].valueFrom", path, i), "cannot be set together with value")
		}
	}
}
