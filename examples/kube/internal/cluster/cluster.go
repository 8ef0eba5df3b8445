//go:build linux

// Package cluster runs a throwaway Kubernetes control plane on loopback: etcd,
// kube-apiserver and kube-controller-manager, from the PATH. A [Kubelet] stands in
// for the nodes. etcd has no authentication, so any local user can reach it.
package cluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// Installed returns an error that names each program that is not on the PATH.
func Installed() error {
	var missing []error
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		_, err := exec.LookPath(program)
		missing = append(missing, err)
	}
	return errors.Join(missing...)
}

// Cluster is a running control plane.
type Cluster struct {
	// Dir holds its data and logs, and Kubeconfig is an administrator's file there.
	Dir, Kubeconfig string
	// Config and Client are the administrator's, and have no rate limit.
	Config *rest.Config
	Client kubernetes.Interface

	processes []*Process
}

// Start starts a control plane in a new directory, in which the built-in
// controllers each make at most qps requests a second.
func Start(ctx context.Context, qps int) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "jobplan-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if err := c.start(ctx, qps); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, qps int) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	etcd, peer, server := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], "https://127.0.0.1:"+ports[2]
	token, tokens, key := rand.Text(), filepath.Join(c.Dir, "tokens.csv"), filepath.Join(c.Dir, "accounts.key")
	c.Config = &rest.Config{Host: server, BearerToken: token, QPS: -1}
	c.Config.CAFile, c.Config.ContentType = filepath.Join(c.Dir, "apiserver.crt"), runtime.ContentTypeProtobuf
	err = errors.Join(
		os.WriteFile(tokens, []byte(token+",admin,admin,system:masters\n"), 0o600),
		writeKey(key),
		WriteKubeconfig(c.Kubeconfig, c.Config),
	)
	if err != nil {
		return err
	}

	err = c.run(ctx, func() error { return dial(ports[0]) }, "etcd", "--data-dir", filepath.Join(c.Dir, "etcd"),
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	if err != nil {
		return err
	}
	ready := func() (err error) {
		// The API server has made its certificate by the time that it listens.
		if err := dial(ports[2]); err != nil {
			return err
		}
		c.Client, err = kubernetes.NewForConfig(c.Config)
		if err != nil {
			return err
		}
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Timeout(5 * time.Second).Do(ctx).Error()
	}
	err = c.run(ctx, ready, "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", c.Dir,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", ports[2],
		"--endpoint-reconciler-type", "none", // Endpoints may not hold a loopback address
		"--service-cluster-ip-range", "10.0.0.0/24", "--token-auth-file", tokens, "--anonymous-auth=false",
		"--authorization-mode", "RBAC", "--enable-admission-plugins", "OwnerReferencesPermissionEnforcement",
		"--service-account-issuer", server, "--service-account-key-file", key, "--service-account-signing-key-file", key)
	if err != nil {
		return err
	}
	return c.run(ctx, func() error { return c.TakesPods(ctx, metav1.NamespaceDefault) }, "kube-controller-manager",
		"--kubeconfig", c.Kubeconfig, "--secure-port", "0", "--leader-elect=false",
		"--kube-api-qps", strconv.Itoa(qps), "--kube-api-burst", strconv.Itoa(Burst(qps)),
		"--controllers", "job,cronjob,ttl-after-finished,garbagecollector,namespace,serviceaccount")
}

// Burst returns the burst that goes with a rate, in the proportion of Kubernetes' defaults.
func Burst(qps int) int { return qps * 3 / 2 }

// TakesPods returns an error until a new namespace has the account that its Pods need.
func (c *Cluster) TakesPods(ctx context.Context, namespace string) error {
	_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
	return err
}

func (c *Cluster) run(ctx context.Context, ready func() error, program string, args ...string) error {
	p, err := StartProcess(filepath.Join(c.Dir, program+".log"), program, args...)
	if err != nil {
		return err
	}
	c.processes = append(c.processes, p)
	return p.Await(ctx, ready)
}

// Stop ends the control plane, and removes its directory.
func (c *Cluster) Stop() error {
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
	return os.RemoveAll(c.Dir)
}

// WriteKubeconfig writes a config's server, certificate authority and token.
func WriteKubeconfig(path string, config *rest.Config) error {
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"local": {Server: config.Host, CertificateAuthority: config.CAFile}},
		AuthInfos:      map[string]*api.AuthInfo{"user": {Token: config.BearerToken}},
		Contexts:       map[string]*api.Context{"local": {Cluster: "local", AuthInfo: "user"}},
		CurrentContext: "local",
	}, path)
}

// FreePorts returns loopback ports that nothing used just now.
func FreePorts(n int) (ports []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("finding a free port: %w", err)
		}
		defer listener.Close() // only at the end, so that they differ
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

func dial(port string) error {
	connection, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	return connection.Close()
}

func writeKey(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	text, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return err
	}
	return keyutil.WriteKey(path, text)
}
