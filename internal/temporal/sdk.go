package temporal

import "fmt"

// SDK is a Temporal SDK as a heartbeat names it, such as temporal-go 1.49.0.
type SDK struct{ Name, Version string }

// SidecarSDK is the name under which Neaptide's sidecar reports for the workers beside it. Sidecars outlast upgrades, so it cannot change.
const SidecarSDK = "neaptide-sidecar"

// IsSidecar reports whether the heartbeat is the sidecar's. Its counts are exact, and its pod finishes its tasks when stopped.
func (s SDK) IsSidecar() bool { return s.Name == SidecarSDK }

// UsesCore reports whether the SDK is built on Temporal's Rust core, as all but those of Go and Java are.
func (s SDK) UsesCore() bool {
	return s.Name != "" && s.Name != "temporal-go" && s.Name != "temporal-java" && !s.IsSidecar()
}

// lastOvercounting holds the minor version of each SDK's last 1.x release on the core from before July 2026.
var lastOvercounting = map[string]int{"temporal-typescript": 20, "temporal-python": 30, "temporal-dotnet": 16, "temporal-ruby": 5}

// OvercountsSlots reports whether the release is known to count one slot too many after it frees one.
// That can last for minutes, and after a local activity for good.
func (s SDK) OvercountsSlots() bool {
	var minor int
	_, err := fmt.Sscanf(s.Version, "1.%d", &minor)
	last, known := lastOvercounting[s.Name]
	return known && err == nil && minor <= last
}
