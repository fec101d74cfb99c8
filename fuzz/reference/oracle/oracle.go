// Package oracle answers "what does upstream say about these bytes?" over standard input and
// output. fuzz/src/reference.rs is the other end.
//
// The server first sends the names of its types. Then it reads a whole batch of cases before it
// answers any, so that neither side needs a second thread.
package oracle

import (
	"reflect"
	"time"
)

// TypeName is a type's name in dv's tag IR.
func TypeName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// Watchdog ends the program unless it is stopped in time. A batch takes milliseconds.
func Watchdog() *time.Timer {
	return time.AfterFunc(3*time.Minute, func() { panic("a case has stalled upstream's code") })
}

// MeanTime repeats the cases for the time given. It includes the collections that they cause.
func MeanTime[C any](batch []C, given time.Duration, run func(*C)) time.Duration {
	const runsPerReading = 16
	runs, start := 0, time.Now()
	for time.Since(start) < given {
		for range 1 + runsPerReading/len(batch) {
			for i := range batch {
				run(&batch[i])
			}
			runs += len(batch)
		}
	}
	return time.Since(start) / time.Duration(runs)
}
