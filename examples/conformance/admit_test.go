package conformance

import (
	"context"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/batch"
	_ "k8s.io/kubernetes/pkg/apis/batch/install" // defaults, conversions and declared validation
	cronjobregistry "k8s.io/kubernetes/pkg/registry/batch/cronjob"
	jobregistry "k8s.io/kubernetes/pkg/registry/batch/job"
)

// admission is the API server's own defaulting and validation for one kind of write.
type admission[T interface {
	runtime.Object
	object[T]
}] struct {
	resource, subresource string
	strategy              interface {
		rest.RESTCreateStrategy
		rest.RESTUpdateStrategy
	}
}

var (
	jobAdmission       = admission[*batchv1.Job]{"jobs", "", jobregistry.Strategy}
	jobStatusAdmission = admission[*batchv1.Job]{"jobs", "status", jobregistry.StatusStrategy}
	cronJobAdmission   = admission[*batchv1.CronJob]{"cronjobs", "", cronjobregistry.Strategy}
)

// create returns the object as it would be stored, and why it would be refused.
func (a admission[T]) create(obj T) (stored T, err error) {
	defer survive(&err)
	internal := decode(obj)
	err = rest.BeforeCreate(a.strategy, a.request("create"), internal)
	return encode(internal).(T), err
}

func (a admission[T]) update(old, obj T) (stored T, err error) {
	defer survive(&err)
	internal := decode(obj)
	err = rest.BeforeUpdate(a.strategy, a.request("update"), internal, decode(old))
	return encode(internal).(T), err
}

var errPanic = errors.New("upstream panics")

// survive turns a panic into an error, as the API server does.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", errPanic, cause)
	}
}

func (a admission[T]) request(verb string) context.Context {
	return request.WithRequestInfo(request.WithNamespace(context.Background(), namespace), &request.RequestInfo{
		IsResourceRequest: true, Verb: verb, Namespace: namespace,
		APIGroup: batch.GroupName, APIVersion: "v1", Resource: a.resource, Subresource: a.subresource,
	})
}

func decode(obj runtime.Object) runtime.Object {
	obj = obj.DeepCopyObject()
	legacyscheme.Scheme.Default(obj)
	return must(legacyscheme.Scheme.ConvertToVersion(obj, batch.SchemeGroupVersion))
}

func encode(internal runtime.Object) runtime.Object {
	return must(legacyscheme.Scheme.ConvertToVersion(internal, batchv1.SchemeGroupVersion))
}
