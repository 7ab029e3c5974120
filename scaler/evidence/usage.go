package evidence

import "time"

// Usage adds up what a pool has used since it was first read.
type Usage struct {
	// PodTime is the sum over its pods, and Asleep the time with none.
	PodTime, Asleep time.Duration
	at              time.Time
}

// Until adds the time since the last call, in which the pool was as given. One that could not be read adds nothing.
func (u Usage) Until(now time.Time, pool Pool) Usage {
	if span := now.Sub(u.at); pool.State == PoolRead && len(pool.Pods) == 0 && pool.Replicas == 0 {
		u.Asleep += span
	} else if pool.State == PoolRead {
		u.PodTime += span * time.Duration(len(pool.Pods))
	}
	u.at = now
	return u
}
