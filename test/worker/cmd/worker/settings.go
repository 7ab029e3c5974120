package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/test/worker"
)

type settings struct {
	config         worker.Config
	address        string
	namespace      string
	deploymentName string
	queues         startDelays
	slots          int
	heartbeat      time.Duration
	sessions       bool
	queueRate      float64
	memoryUsed     float64

	stall        bool
	crash        bool
	noPoll       bool
	dieAfterPoll bool
}

// startDelays says how long to wait before polling each task queue.
type startDelays map[string]time.Duration

func readSettings(args []string, getenv func(string) string) (settings, error) {
	s := parseFlags(args)
	s.address = cmp.Or(s.address, getenv("TEMPORAL_ADDRESS"))
	s.namespace = getenv("TEMPORAL_NAMESPACE")
	s.deploymentName = getenv("TEMPORAL_DEPLOYMENT_NAME")
	s.config.BuildID, s.config.Setting = cmp.Or(s.config.BuildID, getenv("TEMPORAL_WORKER_BUILD_ID")), getenv("WORKER_SETTING")
	s.config.Pod = getenv("HOSTNAME")
	if s.config.Pod == "" {
		s.config.Pod, _ = os.Hostname()
	}
	switch {
	case s.namespace == "":
		return settings{}, errors.New("set TEMPORAL_NAMESPACE")
	case s.deploymentName != "" && s.config.BuildID == "":
		return settings{}, errors.New("set TEMPORAL_WORKER_BUILD_ID, or unset TEMPORAL_DEPLOYMENT_NAME for an unversioned worker")
	}
	return s, nil
}

func parseFlags(args []string) settings {
	s, late := settings{queues: startDelays{}}, startDelays{}
	flags := flag.NewFlagSet("worker", flag.ExitOnError)
	queues := flags.String("queues", worker.DefaultQueue, "task queues to poll, separated by commas")
	flags.Func("late", "queues to start polling late, as in mail=15s", late.set)
	flags.IntVar(&s.slots, "slots", 0, "activity slots on each queue; 0 is the SDK's default")
	flags.DurationVar(&s.heartbeat, "heartbeat", 0, "worker heartbeat interval; 0 is the SDK's default, negative is off")
	flags.BoolVar(&s.config.ActivitiesOnly, "activities-only", false, "run no workflows and no Nexus service")
	flags.BoolVar(&s.sessions, "sessions", false, "accept sessions")
	flags.Float64Var(&s.queueRate, "queue-rate", 0, "activities a second that each queue may give to all its workers; 0 is no limit")
	flags.Float64Var(&s.memoryUsed, "tuner", 0, "take slots from a resource-based tuner that finds this share of memory in use; above 0.8 it grants one activity slot")
	flags.DurationVar(&s.config.StopTimeout, "stop-timeout", 0, "how long activities may go on after SIGTERM")

	flags.StringVar(&s.address, "address", "", "connect here, whatever TEMPORAL_ADDRESS says")
	flags.StringVar(&s.config.BuildID, "build-id", "", "register as this build, whatever TEMPORAL_WORKER_BUILD_ID says")
	flags.BoolVar(&s.crash, "crash", false, "exit with an error at once")
	flags.BoolVar(&s.noPoll, "no-poll", false, "stay up, but never poll")
	flags.BoolVar(&s.stall, "stall", false, "stop polling for activities after the first, but go on sending heartbeats")
	flags.BoolVar(&s.dieAfterPoll, "die-after-poll", false, "exit once Temporal lists the pollers; later starts of the build never poll")
	flags.BoolVar(&s.config.Panic, "panic", false, "panic in the first task of every workflow")
	flags.IntVar(&s.config.FailPercent, "fail-percent", 0, "share of Job workflows to fail")
	flags.BoolVar(&s.config.FailActivities, "fail-activities", false, "fail every attempt of every activity")
	flags.BoolVar(&s.config.Hang, "hang", false, "let every Job wait for ever")
	flags.BoolVar(&s.config.FailGate, "fail-gate", false, "fail the Smoke workflow")
	_ = flags.Parse(args) // It exits on an error.

	for queue := range strings.SplitSeq(*queues, ",") {
		if queue = strings.TrimSpace(queue); queue != "" {
			s.queues[queue] = 0
		}
	}
	maps.Copy(s.queues, late)
	return s
}

func (d startDelays) set(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		queue, text, _ := strings.Cut(strings.TrimSpace(item), "=")
		delay, err := time.ParseDuration(text)
		if err != nil {
			return fmt.Errorf("read delay of queue %q: %w", queue, err)
		}
		d[queue] = delay
	}
	return nil
}
