package conformance

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

// api is every call that the controllers make.
type api interface {
	createPod(*corev1.Pod) (*corev1.Pod, error)
	patchPod(name string, patch []byte) (*corev1.Pod, error)
	deletePod(name string) error

	getJob(name string) (*batchv1.Job, error)
	createJob(*batchv1.Job) (*batchv1.Job, error)
	saveJobStatus(*batchv1.Job) (*batchv1.Job, error)
	deleteJob(name string) error

	getCronJob(name string) (*batchv1.CronJob, error)
	saveCronJobStatus(*batchv1.CronJob) (*batchv1.CronJob, error)
}

// These types dress an api as a clientset. Their other embedded interface is nil, so a call that
// is not provided for panics.
type (
	clientset struct {
		kubernetes.Interface
		api
	}
	coreClient struct {
		coreclient.CoreV1Interface
		api
	}
	batchClient struct {
		batchclient.BatchV1Interface
		api
	}
	podClient struct {
		coreclient.PodInterface
		api
	}
	jobClient struct {
		batchclient.JobInterface
		api
	}
	cronJobClient struct {
		batchclient.CronJobInterface
		api
	}
	eventSink struct{ coreclient.EventInterface }
)

func (c clientset) CoreV1() coreclient.CoreV1Interface    { return coreClient{api: c.api} }
func (c clientset) BatchV1() batchclient.BatchV1Interface { return batchClient{api: c.api} }

func (c coreClient) Pods(string) coreclient.PodInterface     { return podClient{api: c.api} }
func (c coreClient) Events(string) coreclient.EventInterface { return eventSink{} }

func (c batchClient) Jobs(string) batchclient.JobInterface { return jobClient{api: c.api} }
func (c batchClient) CronJobs(string) batchclient.CronJobInterface {
	return cronJobClient{api: c.api}
}

func (c podClient) Create(_ context.Context, pod *corev1.Pod, _ metav1.CreateOptions) (*corev1.Pod, error) {
	return c.createPod(pod)
}

func (c podClient) Patch(_ context.Context, name string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (*corev1.Pod, error) {
	return c.patchPod(name, patch)
}

func (c podClient) Delete(_ context.Context, name string, _ metav1.DeleteOptions) error {
	return c.deletePod(name)
}

func (c jobClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*batchv1.Job, error) {
	return c.getJob(name)
}

func (c jobClient) Create(_ context.Context, job *batchv1.Job, _ metav1.CreateOptions) (*batchv1.Job, error) {
	return c.createJob(job)
}

func (c jobClient) UpdateStatus(_ context.Context, job *batchv1.Job, _ metav1.UpdateOptions) (*batchv1.Job, error) {
	return c.saveJobStatus(job)
}

func (c jobClient) Delete(_ context.Context, name string, _ metav1.DeleteOptions) error {
	return c.deleteJob(name)
}

func (c cronJobClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*batchv1.CronJob, error) {
	return c.getCronJob(name)
}

func (c cronJobClient) UpdateStatus(_ context.Context, cronJob *batchv1.CronJob, _ metav1.UpdateOptions) (*batchv1.CronJob, error) {
	return c.saveCronJobStatus(cronJob)
}

func (eventSink) CreateWithEventNamespace(e *corev1.Event) (*corev1.Event, error) { return e, nil }
func (eventSink) PatchWithEventNamespace(e *corev1.Event, _ []byte) (*corev1.Event, error) {
	return e, nil
}

// informer is a typed informer, such as a PodInformer, whose lister is an L.
type informer[L any] struct {
	shared cache.SharedIndexInformer
	lister L
}

func informerOf[L any](shared cache.SharedIndexInformer, newLister func(cache.Indexer) L) informer[L] {
	return informer[L]{shared, newLister(shared.GetIndexer())}
}

func (i informer[L]) Informer() cache.SharedIndexInformer { return i.shared }
func (i informer[L]) Lister() L                           { return i.lister }
