// Command controller runs each Kubernetes Job whose spec.managedBy is
// github.com/jobplan/jobplan, and each CronJob of jobplan.example.com/v1.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/jobplan/jobplan/examples/kube"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/reconciler"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	flags := flag.NewFlagSet("controller", flag.ExitOnError)
	var (
		kubeconfig = flags.String("kubeconfig", os.Getenv("KUBECONFIG"), "`files` that say where the cluster is; none inside a cluster")
		qps        = flags.Float64("qps", 20, "requests a second to the API server")
		burst      = flags.Int("burst", 30, "requests that may go at once above that rate")
		workers    = flags.Int("workers", 0, "Jobs, and CronJobs, that are reconciled at once; 0 is one for each 50 of -qps, from 5 to 40")
		timeout    = flags.Duration("request-timeout", 30*time.Second, "when the API server is to give up on a request")
		elect      = flags.Bool("leader-elect", true, "run Jobs only while holding the Lease; turn off only if no other copy runs")
		namespace  = flags.String("lease-namespace", "kube-system", "`namespace` of the Lease, the same for all copies")
		metrics    = flags.String("metrics-address", "", "`address` at which to serve /metrics, such as :8080")
		probes     = flags.String("health-address", "", "`address` at which to serve /healthz and /readyz")
	)
	_ = flags.Parse(args) // exits on an error
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case !(*qps > 0) || *burst < 1 || *workers < 0 || *timeout < time.Second:
		return errors.New("-qps and -burst must be positive, -workers not negative, and -request-timeout at least 1s")
	}
	config, err := findCluster(*kubeconfig)
	if err != nil {
		return err
	}
	log.SetLogger(klog.Background())
	limited := rest.CopyConfig(config)
	limited.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(*qps), *burst)
	mgr, err := manager.New(limited, manager.Options{
		Cache:                   cache.Options{DefaultTransform: slim},
		LeaderElectionConfig:    config,
		LeaderElection:          *elect,
		LeaderElectionID:        "jobplan",
		LeaderElectionNamespace: *namespace,
		// The next leader allows for any requests that are still on their way.
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       server.Options{BindAddress: cmp.Or(*metrics, "0")}, // 0 is no port
		HealthProbeBindAddress:        *probes,
	})
	if err != nil {
		return err
	}
	v1.AddToScheme(mgr.GetScheme())
	options := reconciler.Options{Workers: *workers, RequestTimeout: *timeout}
	err = errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
		reconciler.BatchJobs(mgr, options),
		mgr.Add(cronJobs(mgr, options)),
	)
	if err != nil {
		return err
	}
	return mgr.Start(signals.SetupSignalHandler())
}

// slim keeps little of the Jobs that others manage.
func slim(object any) (any, error) {
	if job, ok := object.(*batchv1.Job); ok {
		job.ManagedFields = nil
		if manager := job.Spec.ManagedBy; manager == nil || *manager != kube.ManagedBy {
			job.Annotations, job.Spec, job.Status = nil, batchv1.JobSpec{ManagedBy: manager}, batchv1.JobStatus{}
		}
	}
	return object, nil
}

// findCluster does not fall back on ~/.kube/config: a controller should not start
// on whichever cluster kubectl last used.
func findCluster(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		config, err := rest.InClusterConfig()
		if err != nil {
			return nil, fmt.Errorf("set KUBECONFIG or -kubeconfig, or run inside a cluster: %w", err)
		}
		return config, nil
	}
	loaded, err := (&clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(kubeconfig)}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("the kubeconfig %q is missing, or names no cluster", kubeconfig)
	}
	return config, err
}
