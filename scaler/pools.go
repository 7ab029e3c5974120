package scaler

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// SetPool gives the triggers of a ScaledObject what the cluster shows of its pods.
func (s *Scaler) SetPool(ref Ref, pool evidence.Pool) {
	for _, w := range s.watchesOf(ref) {
		w.group.update([]*subject{w.subject}, func(now time.Time, _ *subject) { w.usage, w.pool = w.usage.Until(now, w.pool), pool })
	}
}

// ReportsOf returns what the triggers of a ScaledObject would be told now. It changes nothing.
func (s *Scaler) ReportsOf(ref Ref) []Report {
	var reports []Report
	for _, w := range s.watchesOf(ref) {
		w.group.mu.Lock()
		c := w.copy()
		w.group.mu.Unlock()
		reports = append(reports, c.report())
	}
	return reports
}

func (s *Scaler) watchesOf(ref Ref) []*watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.watches[ref])
}
