package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

func (c *Cluster) startKEDAWebhooks(ctx context.Context, configDir string) error {
	port, err := FreePort()
	if err != nil {
		return err
	}
	c.KEDAWebhooks, err = c.runKEDA(ctx, programs.KEDAWebhooks, TCPCheck(address(port)),
		"--port="+strconv.Itoa(port),
		"--metrics-bind-address=0",
		"--health-probe-bind-address=0",
	)
	if err != nil {
		return err
	}
	if err := c.registerWebhooks(ctx, filepath.Join(configDir, "webhooks", "validation_webhooks.yaml"), port); err != nil {
		return fmt.Errorf("register KEDA's webhooks: %w", err)
	}
	return nil
}

// registerWebhooks creates the configuration in a file, pointed at a local port.
func (c *Cluster) registerWebhooks(ctx context.Context, path string, port int) error {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var config admissionv1.ValidatingWebhookConfiguration
	if err := yaml.Unmarshal(manifest, &config); err != nil {
		return err
	}
	for i := range config.Webhooks {
		webhook := &config.Webhooks[i]
		url := "https://" + address(port) + *webhook.ClientConfig.Service.Path
		webhook.ClientConfig = admissionv1.WebhookClientConfig{URL: &url, CABundle: c.credentials.certificate}
		// As shipped, a broken webhook admits everything, and a test would pass by mistake.
		webhook.FailurePolicy = new(admissionv1.Fail)
	}
	_, err = c.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &config, metav1.CreateOptions{})
	return err
}
