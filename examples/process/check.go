package process

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

// Check returns a [jobctl.FieldErrors] that names each field of a template which a
// process on this host cannot honour, or nil. It runs nothing.
func Check(template manifest.PodTemplate) error {
	var r refusals
	spec, path := &template.Spec, cmp.Or(template.Path, "spec.template")+".spec"
	r.add(len(spec.Containers) == 0, path+".containers", "is required")
	r.add(len(spec.SchedulingGates) > 0, path+".schedulingGates", "cannot be honoured: nothing here lifts a gate")
	for i := range spec.InitContainers {
		r.checkContainer(fmt.Sprintf("%s.initContainers[%d]", path, i), &template, &spec.InitContainers[i], true)
	}
	for i := range spec.Containers {
		r.checkContainer(fmt.Sprintf("%s.containers[%d]", path, i), &template, &spec.Containers[i], false)
	}
	if len(r) == 0 {
		return nil
	}
	return jobctl.FieldErrors(r)
}

type refusals jobctl.FieldErrors

func (r *refusals) add(applies bool, path, detail string) {
	if applies {
		*r = append(*r, jobctl.FieldError{Path: path, Detail: detail})
	}
}

func (r *refusals) lacks(applies bool, path, what string) {
	r.add(applies, path, "cannot be honoured: the process executor has no "+what)
}

func (r *refusals) checkContainer(path string, template *manifest.PodTemplate, c *manifest.Container, isInit bool) {
	before := len(*r)
	switch argv := slices.Concat(c.Command, c.Args); {
	case len(argv) == 0 || argv[0] == "":
		r.add(true, path+".command", "is required: the process executor has no image to take it from")
	case len(c.Command) == 0 && strings.HasPrefix(argv[0], "-"):
		r.add(true, path+".command", "is required: args begin with an option for the image's entrypoint")
	}
	r.lacks(len(c.VolumeMounts) > 0, path+".volumeMounts", "volumes")
	r.lacks(len(c.VolumeDevices) > 0, path+".volumeDevices", "volumes")
	r.lacks(len(c.EnvFrom) > 0, path+".envFrom", "Secrets or ConfigMaps")
	r.lacks(len(c.Lifecycle) > 0, path+".lifecycle", "hooks or other stop signals")
	r.lacks(len(c.StartupProbe) > 0, path+".startupProbe", "probes")
	r.lacks(len(c.LivenessProbe) > 0, path+".livenessProbe", "probes")
	r.lacks(len(c.RestartPolicyRules) > 0, path+".restartPolicyRules", "restart rules for single containers")
	sidecar := isInit && c.RestartPolicy == jobctl.RestartAlways
	r.lacks(c.RestartPolicy != "" && !sidecar, path+".restartPolicy", "restart rules for single containers, but for sidecars")

	sample := setting{template: template}
	for i, v := range c.Env {
		if from := v.ValueFrom; from != nil {
			r.checkSource(fmt.Sprintf("%s.env[%d].valueFrom", path, i), from, &sample)
		}
	}
	if len(*r) > before {
		return
	}
	if _, err := sample.command(c); err != nil {
		fault, _ := errors.AsType[jobctl.FieldError](err)
		r.add(true, path+"."+fault.Path, fault.Detail)
	}
}

func (r *refusals) checkSource(path string, from *manifest.EnvSource, sample *setting) {
	before := len(*r)
	r.lacks(from.SecretKeyRef != nil, path+".secretKeyRef", "Secrets")
	r.lacks(from.ConfigMapKeyRef != nil, path+".configMapKeyRef", "ConfigMaps")
	r.lacks(from.ResourceFieldRef != nil, path+".resourceFieldRef", "resource limits")
	r.lacks(from.FileKeyRef != nil, path+".fileKeyRef", "volumes")
	if from.FieldRef == nil {
		r.add(len(*r) == before, path, "names no source")
	} else if _, known := sample.field(from.FieldRef.FieldPath); !known {
		r.lacks(true, path+".fieldRef.fieldPath", fmt.Sprintf("value for %.80q", from.FieldRef.FieldPath))
	}
}

// ignored describes the settings that a user may count on, and that have no effect.
func ignored(template *manifest.PodTemplate) (notes []string) {
	add := func(applies bool, note string) {
		if applies && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	for _, c := range containers(template) {
		add(c.Image != "", "image is ignored: commands run on this host")
		add(len(c.SecurityContext)+len(template.Spec.SecurityContext) > 0, "securityContext is ignored: commands run with your user's rights")
		add(len(c.Resources) > 0, "resources are ignored: nothing is reserved or limited")
		add(len(c.ReadinessProbe) > 0, "readinessProbe is ignored: a Pod is ready while its commands run")
	}
	return notes
}

// containers lists a template's containers in the order in which they start.
func containers(template *manifest.PodTemplate) iter.Seq2[jobctl.ContainerKind, *manifest.Container] {
	return func(yield func(jobctl.ContainerKind, *manifest.Container) bool) {
		for i := range template.Spec.InitContainers {
			c, kind := &template.Spec.InitContainers[i], jobctl.InitContainer
			if c.RestartPolicy == jobctl.RestartAlways {
				kind = jobctl.SidecarContainer
			}
			if !yield(kind, c) {
				return
			}
		}
		for i := range template.Spec.Containers {
			if !yield(jobctl.RegularContainer, &template.Spec.Containers[i]) {
				return
			}
		}
	}
}
