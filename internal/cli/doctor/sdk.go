package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// language is what holds for every release of one SDK.
type language struct {
	// name is as heartbeats give it.
	name, title string
	// heartbeatsSince is the first release that sends them.
	heartbeatsSince string
	// gracefulStop is what lets running activities finish after SIGTERM.
	gracefulStop string
}

var languages = []language{
	{"temporal-go", "Go", "1.41", "stop the worker on SIGTERM, and set WorkerStopTimeout"},
	{"temporal-java", "Java", "1.35", "call shutdown() and then awaitTermination() on SIGTERM"},
	{"temporal-typescript", "TypeScript", "1.14", "set shutdownGraceTime"},
	{"temporal-python", "Python", "1.20", "shut the worker down on SIGTERM, and set graceful_shutdown_timeout"},
	{"temporal-dotnet", ".NET", "1.10", "stop the worker on SIGTERM, and set GracefulShutdownTimeout"},
	{"temporal-ruby", "Ruby", "1.1", "shut the worker down on SIGTERM, and set graceful_shutdown_period"},
}

func leastSDKs() string {
	var least []string
	for _, l := range languages {
		least = append(least, l.title+" "+l.heartbeatsSince)
	}
	return strings.Join(least[:len(least)-1], ", ") + " or " + least[len(least)-1]
}

// sdksSeen holds the ScaledObjects whose workers run each SDK. Stopped workers count, so that one that has just gone to sleep shows.
type sdksSeen map[temporal.SDK][]string

func (seen sdksSeen) add(scaledObject string, heartbeats []temporal.Heartbeat) {
	for _, h := range heartbeats {
		if !slices.Contains(seen[h.SDK], scaledObject) {
			seen[h.SDK] = append(seen[h.SDK], scaledObject)
		}
	}
}

func (seen sdksSeen) findings() (findings []Finding) {
	for _, sdk := range slices.SortedFunc(maps.Keys(seen), func(a, b temporal.SDK) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	}) {
		findings = append(findings, describeSDK(sdk, seen[sdk]))
	}
	return findings
}

func describeSDK(sdk temporal.SDK, scaledObjects []string) Finding {
	f := Finding{Level: Note, Message: "It runs under " + scaledObjects[0]}
	if more := len(scaledObjects) - 1; more > 0 {
		f.Message += fmt.Sprintf(" and %d more", more)
	}
	// A worker says what it likes of itself, so its text is quoted unless it is plain.
	release := fmt.Sprintf("%.40q", sdk.Version)
	if sdk.Version != "" && strings.Trim(sdk.Version, "0123456789.") == "" {
		release = strings.Trim(release, `"`)
	}
	const gracePeriod = ". Then raise the pod's terminationGracePeriodSeconds above the longest activity"
	if i := slices.IndexFunc(languages, func(l language) bool { return l.name == sdk.Name }); i >= 0 {
		f.Subject = languages[i].title + " SDK " + release
		f.Message += ". By default it does not finish its activities when a pod stops"
		f.Fix = "For a graceful stop, " + languages[i].gracefulStop + gracePeriod
	} else {
		f.Subject = fmt.Sprintf("SDK %.40q %s", sdk.Name, release)
		f.Message += ". Neaptide does not know whether it finishes its activities when a pod stops"
		f.Fix = "Have the worker wait for its activities on SIGTERM" + gracePeriod
	}
	if sdk.OvercountsSlots() {
		f.Message += ". This release can report a used slot while it is idle, which Neaptide corrects"
	}
	return f
}
