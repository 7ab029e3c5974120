package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/internal/sidecar"
	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
)

type sidecarFlags struct {
	config       sidecar.Config
	listen, http string
}

func newSidecarCommand() *cobra.Command {
	var f sidecarFlags
	cmd := &cobra.Command{
		Use:   "sidecar --address HOST:PORT",
		Short: "Run in a worker's pod, and let it finish its tasks before it stops",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.PersistentFlags().StringVar(&f.listen, sidecarapi.FlagListen, "127.0.0.1:"+strconv.Itoa(sidecarapi.ListenPort), "loopback address at which the worker finds Temporal")
	flags, credentials := cmd.Flags(), &f.config.Credentials
	flags.StringVar(&f.config.Address, sidecarapi.FlagAddress, "", "HOST:PORT of Temporal")
	flags.StringVar(&f.config.Namespace, sidecarapi.FlagNamespace, "", "Temporal namespace to send with the API key, in calls that name none")
	flags.StringVar(&f.http, sidecarapi.FlagHTTP, ":"+strconv.Itoa(sidecarapi.HTTPPort), "address for the startup probe and the worker's preStop hook")
	flags.DurationVar(&f.config.DrainTimeout, sidecarapi.FlagDrainTimeout, sidecarapi.DefaultDrainTimeout, "longest wait for tasks to finish")
	flags.BoolVar(&credentials.TLS, sidecarapi.FlagTLS, false, "connect with TLS; any other TLS flag, or an API key, does so too")
	flags.StringVar(&credentials.ServerName, sidecarapi.FlagServerName, "", "name in Temporal's certificate, if it is not the address's host")
	flags.StringVar(&credentials.CAFile, sidecarapi.FlagCAFile, "", "CA to trust beside the system's")
	flags.BoolVar(&credentials.CAOptional, sidecarapi.FlagCAOptional, false, "go on without --tls-ca-file if that does not exist")
	flags.StringVar(&credentials.CertFile, sidecarapi.FlagCertFile, "", "client certificate")
	flags.StringVar(&credentials.KeyFile, sidecarapi.FlagKeyFile, "", "key of --tls-cert-file")
	flags.StringVar(&credentials.APIKeyFile, sidecarapi.FlagAPIKeyFile, "", "API key, which replaces any that the worker sends")
	cmd.MarkFlagsRequiredTogether(sidecarapi.FlagCertFile, sidecarapi.FlagKeyFile)

	cmd.AddCommand(&cobra.Command{
		Use:   "drain",
		Short: "Drain this pod's sidecar, and fail if the drain is cut off",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.validateListen(); err != nil {
				return err
			}
			return sidecar.Drain(cmd.Context(), f.listen)
		},
	})
	return cmd
}

func (f *sidecarFlags) run(cmd *cobra.Command) error {
	if err := f.validate(); err != nil {
		return err
	}
	config := f.config
	config.Version, config.Log = cmd.Root().Version, slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	if config.HostName = os.Getenv("HOSTNAME"); config.HostName == "" {
		config.HostName, _ = os.Hostname() // Without one, heartbeats still have the worker's identity.
	}
	s, err := sidecar.New(config)
	if err != nil {
		return err
	}
	var network net.ListenConfig
	workers, err := network.Listen(cmd.Context(), "tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--%s: %w", sidecarapi.FlagListen, err)
	}
	kubelet, err := network.Listen(cmd.Context(), "tcp", f.http)
	if err != nil {
		return errors.Join(fmt.Errorf("--%s: %w", sidecarapi.FlagHTTP, err), workers.Close())
	}
	return s.Serve(cmd.Context(), workers, kubelet)
}

func (f *sidecarFlags) validate() error {
	errs := []error{f.validateListen()}
	host, port, _ := net.SplitHostPort(f.config.Address)
	if _, err := strconv.ParseUint(port, 10, 16); host == "" || err != nil {
		errs = append(errs, fmt.Errorf("--%s must be Temporal's HOST:PORT, such as temporal:7233, not %q", sidecarapi.FlagAddress, f.config.Address))
	} else if f.config.Address == f.listen || host == "localhost" && "127.0.0.1:"+port == f.listen {
		errs = append(errs, fmt.Errorf("--%s is the sidecar's own --%s: give Temporal's address", sidecarapi.FlagAddress, sidecarapi.FlagListen))
	}
	if f.config.DrainTimeout <= 0 {
		errs = append(errs, fmt.Errorf("--%s must be above 0, such as 1h", sidecarapi.FlagDrainTimeout))
	}
	return errors.Join(errs...)
}

func (f *sidecarFlags) validateListen() error {
	if address, err := netip.ParseAddrPort(f.listen); err != nil || !address.Addr().IsLoopback() {
		return fmt.Errorf("--%s must be a loopback IP and a port, such as 127.0.0.1:%d, not %q: whoever reaches it can use the sidecar's credentials",
			sidecarapi.FlagListen, sidecarapi.ListenPort, f.listen)
	}
	return nil
}
