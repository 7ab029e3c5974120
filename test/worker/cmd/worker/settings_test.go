package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLateQueuesJoinTheOthers(t *testing.T) {
	require.Equal(t, startDelays{"jobs": 0}, parseFlags(nil).queues)
	require.Equal(t,
		startDelays{"jobs": 0, "mail": 15 * time.Second, "fax": time.Second},
		parseFlags([]string{"--queues", "jobs, mail", "--late", "mail=15s,fax=1s"}).queues)
}

func TestOnlyAVersionedWorkerNeedsABuildID(t *testing.T) {
	env := map[string]string{"TEMPORAL_NAMESPACE": "default"}
	getenv := func(name string) string { return env[name] }
	_, err := readSettings(nil, getenv)
	require.NoError(t, err)

	env["TEMPORAL_DEPLOYMENT_NAME"] = "orders"
	_, err = readSettings(nil, getenv)
	require.ErrorContains(t, err, "TEMPORAL_WORKER_BUILD_ID")
}

func TestWhatTurnsTLSOn(t *testing.T) {
	for name, test := range map[string]struct {
		env map[string]string
		tls bool
	}{
		"nothing":         {},
		"the switch":      {env: map[string]string{"TEMPORAL_TLS": "true"}, tls: true},
		"a server name":   {env: map[string]string{"TEMPORAL_TLS_SERVER_NAME": "temporal"}, tls: true},
		"a key":           {env: map[string]string{"TEMPORAL_API_KEY": "key"}, tls: true},
		"a key, with off": {env: map[string]string{"TEMPORAL_API_KEY": "key", "TEMPORAL_TLS": "false"}},
	} {
		t.Run(name, func(t *testing.T) {
			options, err := connectionOptions(func(name string) string { return test.env[name] })
			require.NoError(t, err)
			require.Equal(t, test.tls, options.TLS != nil)
			require.Equal(t, !test.tls, options.TLSDisabled)
		})
	}
}
