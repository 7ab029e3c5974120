package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/server"
)

func configFrom(t *testing.T, args string) (server.Config, error) {
	var f serveFlags
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	f.addTo(flags)
	require.NoError(t, flags.Parse(strings.Fields(args)))
	return f.toConfig("1.2.3")
}

func TestServeFlagsBuildTheConfig(t *testing.T) {
	s := newAPIServer(t)
	config, err := configFrom(t, "--kubeconfig="+s.kubeconfig+" --context=mail --advertise=neaptide.keda:9090 --leader-elect"+
		" --replicas=2 --temporal-writes=8 --max-triggers=5 --watch-namespaces=a,b --credentials=name=n,address=temporal:7233,dir=d,namespace=a")
	require.NoError(t, err)
	assert.Equal(t, &server.LoopConfig{Advertise: "neaptide.keda:9090", LeaderElect: true, LeaseNamespace: "mail", LeaseName: "neaptide"}, config.Loop)
	assert.Equal(t, "1.2.3", config.Version)
	assert.Equal(t, s.url, config.Cluster.Host)
	assert.Equal(t, "neaptide/1.2.3", config.Cluster.UserAgent)
	assert.Zero(t, config.Cluster.Timeout, "it would cut every watch short")
	assert.EqualValues(t, 4, config.Limits.Writes)
	assert.Equal(t, 5, config.MaxTriggers)
	assert.Equal(t, []string{"a", "b"}, config.Namespaces)
	assert.Equal(t, "temporal:7233", config.Credentials[0].Address)
}

func TestSidecarImageFlags(t *testing.T) {
	config, err := configFrom(t, "--kubeconfig="+newAPIServer(t).kubeconfig+" --sidecar-image=neaptide:1 --sidecar-image-pull-policy=Never --sidecar-image-pull-secrets=a,b")
	require.NoError(t, err)
	assert.Equal(t, render.SidecarImage{Name: "neaptide:1", PullPolicy: "Never", PullSecrets: []string{"a", "b"}}, config.Loop.SidecarImage)
	for _, flag := range []string{"--sidecar-image-pull-policy", "--sidecar-image-pull-secrets"} {
		_, err = configFrom(t, "--no-cluster "+flag+"=Not_Valid")
		assert.ErrorContains(t, err, flag)
	}
}

func TestTheScalerAloneHasNoLoop(t *testing.T) {
	withoutKubeconfig(t)
	config, err := configFrom(t, "--scaler-only --kubeconfig="+newAPIServer(t).kubeconfig)
	require.NoError(t, err)
	assert.NotNil(t, config.Cluster)
	assert.Nil(t, config.Loop)

	config, err = configFrom(t, "--no-cluster")
	require.NoError(t, err)
	assert.Nil(t, config.Cluster)
	assert.Nil(t, config.Loop)

	_, err = configFrom(t, "")
	assert.ErrorContains(t, err, "--no-cluster")
}
