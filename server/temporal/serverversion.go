package temporal

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"k8s.io/apimachinery/pkg/util/version"
)

// versionCache holds what a server says of itself. An upgrade shows within its life.
type versionCache struct {
	mu     sync.Mutex // guards the fields below
	text   string
	readAt time.Time
}

const serverVersionLife = 5 * time.Minute

// serverVersion returns the server's version, such as 1.31.0.
func (c *Client) serverVersion(ctx context.Context) (string, error) {
	v := &c.conn.version
	v.mu.Lock()
	text, readAt := v.text, v.readAt
	v.mu.Unlock()
	if time.Since(readAt) < serverVersionLife {
		return text, nil
	}
	info, err := c.api.GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	if err != nil && readAt.IsZero() {
		return "", fmt.Errorf("read the server's version: %w", err)
	} else if err == nil {
		text = info.GetServerVersion()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.text, v.readAt = text, time.Now()
	return text, nil
}

// olderThan takes a release such as 1.30. A server whose version cannot be parsed counts as new.
func (c *Client) olderThan(ctx context.Context, release string) (bool, error) {
	text, err := c.serverVersion(ctx)
	parsed, parseErr := version.ParseGeneric(text)
	return parseErr == nil && parsed.LessThan(version.MustParseGeneric(release)), err
}
