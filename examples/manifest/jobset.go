package manifest

import (
	"encoding/json"
	"fmt"

	"github.com/jobplan/jobplan/jobctl/jobset"
)

const (
	jobSetGroup      = "jobset.x-k8s.io"
	jobSetAPIVersion = jobSetGroup + "/v1alpha2"
)

func rolePath(i int) string { return fmt.Sprintf("spec.replicatedJobs[%d].template", i) }

func rolesOf(root tree) (roles []tree) {
	list, _ := root.at("spec")["replicatedJobs"].([]any)
	for _, role := range list {
		roles = append(roles, role.(tree))
	}
	return roles
}

func (o *Object) fillRoles(root tree) error {
	o.RolePods = make([]PodTemplate, len(o.JobSet.ReplicatedJobs))
	for i, role := range rolesOf(root) {
		if err := o.RolePods[i].fill(rolePath(i)+".spec.template", role.at("template", "spec", "template")); err != nil {
			return err
		}
	}
	return nil
}

func (f *faults) readSetExtensions(o *Object, root tree) {
	f.readExtensions("", o.Annotations, &o.JobSet.Extensions)
	for i, role := range rolesOf(root) {
		template := &o.JobSet.ReplicatedJobs[i].Template
		f.readExtensions(rolePath(i)+".", template.Metadata.Annotations, &template.Spec.Extensions)
		if role.at("template", "spec", "template", "spec") == nil {
			f.addf(rolePath(i)+".spec.template.spec", "is required")
		}
	}
}

// writeRoleDefaults adds the defaults of a valid set's roles to what MarshalJSON starts from.
func (o *Object) writeRoleDefaults(root tree) error {
	set, err := jobset.New(o.Name, "uid", *o.JobSet)
	if err != nil {
		return err
	}
	for i, written := range rolesOf(root) {
		role, job := &set.Spec.ReplicatedJobs[i], written.at("template", "spec")
		written["groupName"], written["replicas"] = role.GroupName, role.Replicas
		job["completionMode"] = role.Template.Spec.CompletionMode
		job.at("template", "spec")["restartPolicy"] = role.Template.Spec.Template.Spec.RestartPolicy
	}
	o.written, err = json.Marshal(root)
	return err
}
