package rig

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strconv"
)

// Metrics are the text of one scrape.
type Metrics string

// Metrics scrapes the process.
func (n *Neaptide) Metrics(ctx context.Context) (Metrics, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.HTTP+"/metrics", http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Metrics(text), err
}

// Sum adds up the series of a metric whose labels match a regular expression.
func (m Metrics) Sum(name, labels string) (sum float64) {
	for _, match := range regexp.MustCompile(`(?m)^`+name+`\b.*`+labels+`.* (\S+)$`).FindAllStringSubmatch(string(m), -1) {
		value, _ := strconv.ParseFloat(match[len(match)-1], 64) // Prometheus's library wrote it.
		sum += value
	}
	return sum
}

// Writes counts the process's writes to Kubernetes and to Temporal.
func (m Metrics) Writes() float64 {
	return m.Sum("rest_client_requests_total", `method="(?:POST|PUT|PATCH|DELETE)"`) + m.TemporalCalls("write")
}

// TemporalCalls counts the calls of one class that were sent.
func (m Metrics) TemporalCalls(class string) float64 {
	const name = "neaptide_temporal_calls_total"
	return m.Sum(name, `class="`+class+`"`) - m.Sum(name, `class="`+class+`".*"CallBudgetSpent"`)
}
