package temporal

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCapabilitiesFollowTheRelease(t *testing.T) {
	all := Capabilities{true, true, true, true, true}
	for version, want := range map[string]Capabilities{"1.29.1": {}, "1.30.1": {true, true, true, false, false}, "1.31.0": all, "1.100.0-151.5": all, "2.0.0": all, "": all} {
		assert.Equal(t, want, CapabilitiesOf(version), version)
	}
}
