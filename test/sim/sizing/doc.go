// Package sizing runs the real scaler against a queue of jobs on a virtual clock, and
// measures what its sizes cost in pods and in waiting. Package sim has the faults, and this one has the load.
package sizing
