// Command govulncheck runs the pinned govulncheck, unless its database cannot be reached.
//
// govulncheck itself fails alike on a closed network and on a broken scan. Only the first may pass.
package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/vuln/scan"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "Usage: vulncheck DATABASE_URL PACKAGE...")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "govulncheck:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, database string, packages []string) error {
	if strings.HasPrefix(database, "http://") || strings.HasPrefix(database, "https://") {
		request, err := http.NewRequestWithContext(ctx, http.MethodHead, strings.TrimRight(database, "/")+"/index/db.json.gz", nil)
		if err != nil {
			return fmt.Errorf("read the database's URL: %w", err)
		}
		response, err := (&http.Client{Timeout: 20 * time.Second}).Do(request)
		if err != nil {
			fmt.Printf("SKIPPED: nothing was checked for vulnerabilities, because the database cannot be reached: %v\n", err)
			return nil
		}
		_ = response.Body.Close() // Any answer will do: a bad one fails the scan.
	}
	command := scan.Command(ctx, append([]string{"-db=" + database}, packages...)...)
	if err := command.Start(); err != nil {
		return err
	}
	return command.Wait()
}
