package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	timeColumn, tokensColumn = "TIMESTAMP", "GeneratedTokens"
	traceLength              = 8 * time.Minute

	// With a median of 13 tokens and a long tail, these give jobs of about 25 s.
	traceShortest, traceLongest, timePerToken = 15 * time.Second, time.Minute, 500 * time.Millisecond
)

// trace is recorded arrivals in their order, from the first one on.
type trace []arrival

func readTrace(path string) (trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, err := parseTrace(file)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	return t, nil
}

func parseTrace(text io.Reader) (trace, error) {
	// The decoder drops a byte order mark.
	reader := csv.NewReader(unicode.UTF8BOM.NewDecoder().Reader(text))
	reader.TrimLeadingSpace = true
	header, err := reader.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	timeAt, tokensAt := slices.Index(header, timeColumn), slices.Index(header, tokensColumn)
	if timeAt < 0 || tokensAt < 0 {
		return nil, fmt.Errorf("the first line must name the columns %s and %s", timeColumn, tokensColumn)
	}
	var t trace
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		a, err := parseArrival(strings.TrimSpace(record[timeAt]), strings.TrimSpace(record[tokensAt]))
		if err != nil {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		t = append(t, a)
	}
	if len(t) == 0 {
		return nil, errors.New("it has no requests: give one on each line after the first")
	}
	slices.SortStableFunc(t, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	return t.from(t[0].at), nil
}

// parseArrival counts from 1970.
func parseArrival(timestamp, tokens string) (arrival, error) {
	at, err := time.Parse(time.DateTime, timestamp)
	if err != nil {
		at, err = time.Parse(time.RFC3339, strings.Replace(timestamp, " ", "T", 1))
	}
	if err != nil || at.Year() < 1970 || at.Year() > 2200 {
		return arrival{}, fmt.Errorf("%s is %.40q, and must be a time from 1970 to 2200, such as 2023-11-16 18:17:03.979", timeColumn, timestamp)
	}
	count, err := strconv.ParseUint(tokens, 10, 32)
	if err != nil {
		return arrival{}, fmt.Errorf("%s is %.40q, and must be a whole number from 0 to %d", tokensColumn, tokens, uint32(math.MaxUint32))
	}
	return arrival{time.Duration(at.UnixNano()), min(traceShortest+time.Duration(count)*timePerToken, traceLongest)}, nil
}

// from returns a copy whose times count from start.
func (t trace) from(start time.Duration) trace {
	return each(t, func(a arrival) arrival { return arrival{a.at - start, a.duration} })
}

// busiest returns the stretch of a length that has the most work, and that work.
func (t trace) busiest(length time.Duration) (best trace, most time.Duration) {
	var work time.Duration
	begin := 0
	for end, a := range t {
		for work += a.duration; a.at-t[begin].at >= length; begin++ {
			work -= t[begin].duration
		}
		if work > most {
			best, most = t[begin:end+1], work
		}
	}
	return best, most
}

// load takes the busiest stretch, and keeps every nth job of it, so that its
// busiest minute brings about as much work as all the pods allowed can do in a minute.
func (t trace) load(o options) load {
	l := load{length: o.span(traceLength)}
	stretch, _ := t.busiest(l.length)
	_, peak := stretch.busiest(time.Minute)
	nth := int(math.Ceil(peak.Minutes() / (maxPods * slotsPerPod)))
	for jobs := range slices.Chunk(stretch.from(stretch[0].at), nth) {
		l.arrivals = append(l.arrivals, jobs[0])
	}
	return l
}
