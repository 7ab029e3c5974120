package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/internal/cli/adopt"
)

func newAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt NAME",
		Short: "Take over a live WorkerDeployment, with its pods, build IDs and routing",
		Long: "Take over a live WorkerDeployment, with its pods, build IDs and routing.\n" +
			"Without --apply it only prints its plan. After an interruption, run it again.",
		Args: exactArgs(1),
	}
	var options adopt.Options
	apply := cmd.Flags().Bool("apply", false, "carry out the plan")
	cmd.Flags().StringVar(&options.ControllerNamespace, "controller-namespace", "", "where temporal-worker-controller is installed; the default is to look everywhere")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 2*time.Minute, "how long to wait for Neaptide to take the workers up")
	convertOptions := addConvertFlags(cmd)
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		options.Worker, options.Convert = c.key(args[0]), *convertOptions
		plan, err := adopt.NewPlan(cmd.Context(), c.client, options)
		if err != nil {
			return err
		}
		out, count := cmd.OutOrStdout(), 0
		terminal, _ := terminalOf(out)
		show := func(step adopt.Step) {
			count++
			fmt.Fprint(out, terminal.Wrap(fmt.Sprintf("%2d. ", count), "    ", step.Description))
		}
		printNotes(cmd.ErrOrStderr(), plan.Notes)
		if !*apply && len(plan.Steps) > 0 {
			for _, step := range plan.Steps {
				show(step)
			}
			fmt.Fprintln(out, "Nothing was changed. To take these steps, add --apply.")
			return plan.Refusal
		}
		if err := plan.Run(cmd.Context(), show); err != nil {
			return err
		}
		fmt.Fprint(out, terminal.Wrap("", "", fmt.Sprintf("Neaptide runs %s. Put the output of neaptide convert in place of its old manifests.", options.Worker)))
		return nil
	}
	return cmd
}
