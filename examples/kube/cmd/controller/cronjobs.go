package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	strictjson "sigs.k8s.io/json"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/reconciler"
)

// cronJobs starts to run CronJobs once their CRD is installed.
func cronJobs(mgr manager.Manager, options reconciler.Options) manager.RunnableFunc {
	return func(ctx context.Context) error {
		wait.PollUntilContextCancel(ctx, 5*time.Second, true, func(context.Context) (bool, error) { //nolint:errcheck // it fails only at shutdown
			err := reconciler.Schedules(mgr, schedule, kube.Ending, options)
			if err != nil && !meta.IsNoMatchError(err) {
				log.Log.Error(err, "Could not start to run CronJobs")
			}
			return err == nil, nil
		})
		return nil
	}
}

func schedule(cronJob *v1.CronJob) reconciler.Schedule[*batchv1.Job] {
	settings, template, err := read(cronJob)
	newJob := func(cronctl.Creation) *batchv1.Job {
		return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels, Annotations: template.Annotations}, Spec: template.Spec}
	}
	return reconciler.Schedule[*batchv1.Job]{Settings: settings, NewRun: newJob, Status: &cronJob.Status, Invalid: err}
}

// read checks the template, which the API server has not. A manifest that was written for
// batch/v1 may have its extensions in the annotation.
func read(cronJob *v1.CronJob) (cronctl.Settings, *batchv1.JobTemplateSpec, error) {
	settings, builtIn := cronJob.Spec.Settings, batchv1.CronJob{ObjectMeta: cronJob.ObjectMeta}
	faults, err := strictjson.UnmarshalStrict(cronJob.Spec.JobTemplate.Raw, &builtIn.Spec.JobTemplate)
	spec, annotationErr := kube.CronJobSpec(&builtIn)
	if err := cmp.Or(err, errors.Join(faults...)); err != nil {
		return settings, nil, fmt.Errorf("spec.jobTemplate: %w", err)
	}
	if annotationErr != nil {
		return settings, nil, annotationErr
	}
	if err := spec.JobTemplate.Spec.ValidateTemplate(); err != nil {
		return settings, nil, fmt.Errorf("spec.jobTemplate: %w", err)
	}
	if !reflect.ValueOf(spec.Extensions).IsZero() {
		if !reflect.ValueOf(settings.Extensions).IsZero() {
			return settings, nil, &kube.AnnotationError{Key: kube.ExtensionsAnnotation, Err: errors.New("cannot go with spec.extensions: move it there")}
		}
		settings.Extensions = spec.Extensions
	}
	return settings, &builtIn.Spec.JobTemplate, nil
}
