package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	strict "sigs.k8s.io/json"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/manifest/internal/schema"
	"github.com/jobplan/jobplan/internal/dnsname"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
	"github.com/jobplan/jobplan/selector"
)

// The kinds that are read.
const (
	KindJob     = "Job"
	KindCronJob = "CronJob"
	KindJobSet  = "JobSet"
)

// ownAPIVersion has a CronJob that is batch/v1's, with spec.extensions.
const ownAPIVersion = "jobplan.example.com/v1"

// ExtensionsAnnotation holds, as JSON, the Extensions of the Job, CronJob, JobSet or
// Job template whose metadata it is in.
const ExtensionsAnnotation = "jobplan/extensions"

const extensionsPath = "metadata.annotations[" + ExtensionsAnnotation + "]"

// Object is a valid Job, CronJob or JobSet.
type Object struct {
	File string
	Line int
	Kind string
	// Name is always set. One that comes from generateName is the same each time
	// that the same files are read.
	Name                string
	Namespace           string
	Labels, Annotations map[string]string

	// Job, CronJob or JobSet is set, according to Kind. It is ready for New: it has its
	// extensions, and no defaults yet.
	Job     *jobctl.Spec
	CronJob *cronctl.Spec
	JobSet  *jobset.Spec
	// Pod is the template of a Job or a CronJob. A JobSet has one for each of its roles, in RolePods.
	Pod      PodTemplate
	RolePods []PodTemplate

	written json.RawMessage
}

// Pods returns all of the object's Pod templates.
func (o Object) Pods() []PodTemplate {
	if o.JobSet != nil {
		return o.RolePods
	}
	return []PodTemplate{o.Pod}
}

// object reads a Job, a CronJob or a JobSet.
func (r *reader) object(node *yaml.Node, is typeMeta) {
	before, kind := len(r.faults), is.kind
	r.typeMeta, r.values = is, 0
	root, _ := r.decode(node, schema.Type(kind), "").(tree)
	if len(r.faults) > before || r.full() || r.budget.spent() {
		return
	}
	root["apiVersion"], root["kind"] = is.apiVersion, kind
	dropGenerated(root)
	r.generateName(root.at("metadata"))

	o := Object{File: r.at.File, Line: node.Line, Kind: kind}
	var f faults
	f.checkSpecExtensions(root)
	if len(f) == 0 {
		f.add("", o.fill(root))
	}
	if len(f) == 0 {
		f.checkObject(&o, root)
	}
	if len(f) == 0 && o.JobSet != nil {
		f.add("", o.writeRoleDefaults(root))
	}
	id := identity{kind, cmp.Or(o.Namespace, "default"), o.Name}
	if place, taken := r.places[id]; taken && o.Name != "" {
		f.addf("metadata.name", "is taken by the %s at %s", kind, place)
	}
	r.places[id] = fmt.Sprintf("%s:%d", o.File, o.Line)
	for _, fault := range f {
		if !r.full() {
			r.fault(lineOf(node, fault.Path), fault.Path, "%s", fault.Detail)
		}
	}
	r.set.Objects = append(r.set.Objects, o)
}

// dropGenerated removes what an API server and a controller add to an object, so
// that a dump runs as a new object.
func dropGenerated(root tree) {
	for _, key := range []string{"jobplan/ledger", "jobplan/seal", "batch.kubernetes.io/job-tracking", "kubectl.kubernetes.io/last-applied-configuration"} {
		delete(root.at("metadata", "annotations"), key)
	}
	spec := root.at("spec")
	matchLabels, podLabels := spec.at("selector", "matchLabels"), spec.at("template", "metadata", "labels")
	hasUID := func(labels tree) bool {
		return labels["controller-uid"] != nil || labels["batch.kubernetes.io/controller-uid"] != nil
	}
	if spec["manualSelector"] == true || !hasUID(matchLabels) && !hasUID(podLabels) {
		return
	}
	generated, _ := selector.ForJob("", "")
	for key := range generated {
		delete(root.at("metadata", "labels"), key)
		delete(podLabels, key)
		delete(matchLabels, key)
	}
	if len(matchLabels) == 0 && spec.at("selector")["matchExpressions"] == nil {
		delete(spec, "selector")
	}
}

// generateName names an object as an API server would, but for the randomness.
func (r *reader) generateName(metadata tree) {
	const letters, suffixLen, maxPrefixLen = "bcdfghjklmnpqrstvwxz2456789", 5, 58
	prefix, _ := metadata["generateName"].(string)
	if name, _ := metadata["name"].(string); name != "" || prefix == "" {
		return
	}
	prefix = prefix[:min(len(prefix), maxPrefixLen)]
	// Counting up from a hash looks arbitrary, and cannot give a suffix twice.
	hash := sha256.Sum256([]byte(prefix))
	n := int(hash[0])<<16 + int(hash[1])<<8 + int(hash[2]) + r.generated[prefix]
	r.generated[prefix]++
	name := []byte(prefix)
	for range suffixLen {
		name, n = append(name, letters[n%len(letters)]), n/len(letters)
	}
	metadata["name"] = string(name)
}

func (o *Object) fill(root tree) (err error) {
	var into struct {
		Metadata Metadata `json:"metadata"`
		Spec     any      `json:"spec"`
	}
	path := []string{"spec", "template"}
	switch o.Kind {
	case KindJob:
		o.Job = &jobctl.Spec{}
		into.Spec = o.Job
	case KindJobSet:
		o.JobSet = &jobset.Spec{}
		into.Spec = o.JobSet
	default:
		o.CronJob = &cronctl.Spec{JobTemplate: &cronctl.JobTemplate{}}
		into.Spec, path = o.CronJob, []string{"spec", "jobTemplate", "spec", "template"}
	}
	o.written, err = convert(root, &into)
	if err != nil {
		return err
	}
	m := into.Metadata
	o.Name, o.Namespace, o.Labels, o.Annotations = m.Name, m.Namespace, m.Labels, m.Annotations
	if o.JobSet != nil {
		return o.fillRoles(root)
	}
	return o.Pod.fill(strings.Join(path, "."), root.at(path...))
}

func (p *PodTemplate) fill(path string, template tree) (err error) {
	p.Path = path
	p.JSON, err = convert(template, p)
	return err
}

// convert copies one value into another by way of JSON, which it returns.
func convert(from, to any) (json.RawMessage, error) {
	data, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	return data, strict.UnmarshalCaseSensitivePreserveInts(data, to)
}

// settings validates the object, and returns its settings with their defaults.
func (o *Object) settings() (any, error) {
	if o.JobSet != nil {
		set, err := jobset.New(o.Name, "uid", *o.JobSet)
		set.Spec.Extensions = jobset.Extensions{}
		return set.Spec.Settings, err
	}
	if o.Job == nil {
		cronJob, err := cronctl.New(o.Name, "uid", time.Unix(1, 0), *o.CronJob)
		cronJob.Spec.Extensions = cronctl.Extensions{}
		return cronJob.Spec.Settings, err
	}
	job, err := jobctl.New(o.Name, "uid", *o.Job)
	// A generated selector is good for one UID only.
	job.Spec.Selector, job.Spec.Extensions = o.Job.Selector, jobctl.Extensions{}
	return job.Spec.Settings, err
}

// MarshalJSON returns the object as batch/v1, as a JobSet or as jobplan's own kind, with the defaults of
// its spec filled in. It has no generated selector or labels, so it can be applied or
// read again.
func (o Object) MarshalJSON() ([]byte, error) {
	var root, spec map[string]json.RawMessage
	if err := json.Unmarshal(o.written, &root); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(root["spec"], &spec); err != nil {
		return nil, err
	}
	settings, err := o.settings()
	if err != nil {
		return nil, err
	}
	if _, err := convert(settings, &spec); err != nil {
		return nil, err
	}
	root["spec"], err = json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	return json.Marshal(root)
}

// faults collects what is wrong with one object.
type faults jobctl.FieldErrors

func (f *faults) addf(path, format string, args ...any) {
	*f = append(*f, jobctl.FieldError{Path: path, Detail: fmt.Sprintf(format, args...)})
}

func (f *faults) add(path string, err error) {
	if err != nil {
		f.addf(path, "%.300s", err)
	}
}

func (f *faults) checkObject(o *Object, root tree) {
	switch {
	case o.Job != nil:
		f.readExtensions("", o.Annotations, &o.Job.Extensions)
	case o.JobSet != nil:
		f.readSetExtensions(o, root)
	default:
		template := o.CronJob.JobTemplate
		f.readExtensions("", o.Annotations, &o.CronJob.Extensions)
		f.readExtensions("spec.jobTemplate.", template.Metadata.Annotations, &template.Spec.Extensions)
	}
	if o.CronJob != nil && root.at("spec", "jobTemplate") == nil {
		f.addf("spec.jobTemplate", "is required")
	}
	if len(*f) > 0 {
		return // a spec that was read in part would show faults that it does not have
	}
	checked := *o
	if err := dnsname.Subdomain(o.Name); err != nil {
		// Say it once, and not again for each label and hostname that is made from it.
		f.add("metadata.name", err)
		checked.Name = "name"
	}
	_, err := checked.settings()
	*f = append(*f, fieldErrors(err, len(root.at("spec", "extensions")) > 0)...)
	if o.Namespace != "" {
		f.add("metadata.namespace", dnsname.Label(o.Namespace))
	}
	f.checkMetadata("metadata", o.Labels, o.Annotations)
	if o.CronJob != nil {
		// An API server would store these, and then refuse every Job that is made from them.
		stamped := o.CronJob.JobTemplate.Metadata
		f.checkMetadata("spec.jobTemplate.metadata", stamped.Labels, stamped.Annotations)
	}
	for i := range o.RolePods {
		f.checkMetadata(rolePath(i)+".metadata", nil, o.JobSet.ReplicatedJobs[i].Template.Metadata.Annotations)
	}
	for _, pod := range o.Pods() {
		f.checkMetadata(pod.Path+".metadata", nil, pod.Metadata.Annotations) // jobctl checks the labels
		f.checkPod(&pod)
	}
}

func (f *faults) checkMetadata(path string, labels, annotations map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		f.add(path+".labels["+key+"]", cmp.Or(selector.ValidateKey(key), selector.ValidateValue(labels[key])))
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if err := selector.ValidateKey(strings.ToLower(key)); err != nil {
			f.addf(path+".annotations["+key+"]", "%s", strings.TrimPrefix(err.Error(), "label "))
		}
	}
}

var jsonKinds = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int32: "a whole number", reflect.Int64: "a whole number", reflect.Struct: "an object",
	reflect.Slice: "a list", reflect.Map: "an object",
}

// checkSpecExtensions finds what the schema cannot in spec.extensions.
func (f *faults) checkSpecExtensions(root tree) {
	extensions := root.at("spec", "extensions")
	if len(extensions) == 0 {
		return
	}
	if text, _ := root.at("metadata", "annotations")[ExtensionsAnnotation].(string); text != "" {
		f.addf(extensionsPath, "cannot go with spec.extensions: move it there")
	}
	text, _ := json.Marshal(extensions) // it was made of JSON values
	if field := badTime(string(text)); field != "" {
		f.addf("spec.extensions."+field, mustBeTime)
	}
}

const mustBeTime = "must be a time in RFC 3339, such as 2030-01-31T09:00:00Z"

// readExtensions reads the annotation as strictly as the rest of a spec.
func (f *faults) readExtensions(prefix string, annotations map[string]string, into any) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if key != ExtensionsAnnotation && strings.HasPrefix(key, "jobplan") && resembles(key, ExtensionsAnnotation) {
			f.addf(prefix+"metadata.annotations["+key+"]", "unknown annotation: did you mean %s?", ExtensionsAnnotation)
		}
	}
	text := annotations[ExtensionsAnnotation]
	if strings.TrimSpace(text) == "" {
		return
	}
	unknown, err := strict.UnmarshalStrict([]byte(text), into)
	if field := badTime(text); err != nil && field != "" {
		f.addf(prefix+extensionsPath+"."+field, mustBeTime)
		return
	}
	if isSyntax, _ := strict.SyntaxErrorOffset(err); isSyntax {
		err = errors.New("is not valid JSON: " + err.Error())
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := cmp.Or(jsonKinds[wrong.Type.Kind()], "a string")
		f.addf(strings.TrimSuffix(prefix+extensionsPath+"."+wrong.Field, "."), "must be %s, not a JSON %.80s", want, wrong.Value)
		return
	}
	for _, fault := range append(unknown, err) {
		f.add(prefix+extensionsPath, fault)
	}
}

// badTime returns the path of a time in some extensions that cannot be read. The error
// of a time.Time does not say which field it is for.
func badTime(extensions string) string {
	for _, path := range []string{"notBefore", "notAfter", "phase", "backfill.from", "backfill.to"} {
		value := json.RawMessage(extensions)
		for name := range strings.SplitSeq(path, ".") {
			var fields Fields
			_ = json.Unmarshal(value, &fields) // other faults are the caller's to report
			value = fields[name]
		}
		if value != nil && json.Unmarshal(value, new(time.Time)) != nil {
			return path
		}
	}
	return ""
}
