package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// tokenLifetime outlasts a demo that is left running.
const tokenLifetime = 30 * 24 * time.Hour

// KubeconfigFor writes a kubeconfig that acts as an existing service account,
// in that account's namespace, and returns its path.
func (c *Cluster) KubeconfigFor(ctx context.Context, namespace, serviceAccount string) (string, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}
	granted, err := c.client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, serviceAccount, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("request token for service account %s/%s: %w", namespace, serviceAccount, err)
	}
	// A file for each call, so that none is rewritten under a reader.
	path := c.dir.file("kubeconfig-" + rand.Text())
	return path, c.writeKubeconfig(path, namespace, granted.Status.Token)
}

// connect sets up the administrator's access to the API server at url.
func (c *Cluster) connect(url string) (err error) {
	c.Config = &rest.Config{
		Host:            url,
		BearerToken:     c.credentials.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.credentials.certificate},
		QPS:             -1, // No limit on the client's side.
	}
	if c.client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return fmt.Errorf("create client: %w", err)
	}
	if c.dynamic, err = dynamic.NewForConfig(c.Config); err != nil {
		return fmt.Errorf("create dynamic client: %w", err)
	}
	c.Kubeconfig = c.dir.file("kubeconfig")
	return c.writeKubeconfig(c.Kubeconfig, metav1.NamespaceDefault, c.credentials.adminToken)
}

func (c *Cluster) writeKubeconfig(path, namespace, token string) error {
	const name = "local"
	config := clientcmdapi.NewConfig()
	config.Clusters[name] = &clientcmdapi.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.credentials.certificate}
	config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: token}
	config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: namespace}
	config.CurrentContext = name
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		return fmt.Errorf("write kubeconfig %q: %w", path, err)
	}
	return nil
}
