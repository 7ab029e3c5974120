package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/discovery"

	"github.com/neaptide-dev/neaptide/internal/cli/doctor"
	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/internal/temporal/dial"
	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check KEDA, the CRDs, the scaler's address, connections, ScaledObjects and workers",
		Args:  exactArgs(0),
	}
	output := addOutputFlag(cmd)
	var scalerAddress hostPort
	cmd.Flags().Var(&scalerAddress, "scaler-address", "where KEDA finds Neaptide, if not at its chart's Service")
	kube := addKubeFlagsWithAll(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		findings, err := examine(cmd.Context(), c, string(scalerAddress))
		if err != nil {
			return err
		}
		if *output == "" {
			printFindings(cmd.OutOrStdout(), findings)
		} else if text, err := encode(*output, findings); err == nil {
			fmt.Fprint(cmd.OutOrStdout(), text)
		}
		if problems := slices.DeleteFunc(findings, func(f doctor.Finding) bool { return f.Level != doctor.Problem }); len(problems) > 0 {
			return fmt.Errorf("problems found: %d\nApply the fix under each, and run this again", len(problems))
		}
		return nil
	}
	return cmd
}

func examine(ctx context.Context, c *cluster, scalerAddress string) ([]doctor.Finding, error) {
	apis, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	pool := frontend.NewPool(frontend.Options{Limits: budget.DefaultLimits()})
	defer pool.Close()
	dialer := dial.NewDialer(pool, c.client, nil)
	return doctor.Doctor{
		Cluster: c.client, Namespace: c.namespace, ScalerAddress: scalerAddress, Probe: dialer.Probe, CheckPort: checkPort, IsOtherScaler: isOtherScaler,
		Dial: func(ctx context.Context, kubeNamespace string, source temporal.Source) (doctor.Temporal, error) {
			return dialer.ForTrigger(ctx, kubeNamespace, source)
		},
		OpenAPI: func(groupVersion string) ([]byte, error) {
			return apis.RESTClient().Get().AbsPath("/openapi/v3/apis", groupVersion).SetHeader("Accept", "application/json").DoRaw(ctx)
		},
		CheckAPI: func(groupVersion string) error {
			_, err := apis.ServerResourcesForGroupVersion(groupVersion)
			return err
		},
	}.Examine(ctx, time.Now())
}

func checkPort(ctx context.Context, address string) error {
	conn, err := (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// isOtherScaler asks for an explanation that matches nothing. Only Neaptide knows that call.
func isOtherScaler(ctx context.Context, address string) bool {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, err = pb.NewInspectorClient(conn).Explain(ctx, &pb.ExplainRequest{Name: "-"})
	return status.Code(err) == codes.Unimplemented
}

func printFindings(out io.Writer, findings []doctor.Finding) {
	const indent = "         "
	terminal, _ := terminalOf(out)
	colors := map[doctor.Level]view.Color{doctor.OK: view.Green, doctor.Note: view.Green, doctor.Skipped: view.Yellow, doctor.Warning: view.Yellow, doctor.Problem: view.Red}
	for _, f := range findings {
		text := terminal.Wrap(indent, indent, f.Subject+": "+f.Message)
		fmt.Fprint(out, terminal.Paint(colors[f.Level], string(f.Level)), text[len(f.Level):])
		if f.Fix != "" {
			fmt.Fprint(out, terminal.Wrap(indent+"Fix: ", indent+"     ", f.Fix))
		}
	}
}
