package main

import (
	"math"
	"time"
)

// These are the figures of benches/src/timing.rs, so that every side is timed alike.
const (
	rounds    = 60
	roundTime = 1500 * time.Microsecond
)

const warmUpTime = 200 * time.Millisecond

// A side prepares, off the clock, a function that can be called this many times.
type side func(calls int) (func() error, error)

func (s side) round(calls int) (time.Duration, error) {
	call, err := s(calls)
	started := time.Now()
	for ; calls > 0 && err == nil; calls-- {
		err = call()
	}
	return time.Since(started), err
}

// The search goes on for the whole warm-up, because a cold round is too slow to judge by.
func (s side) callsInARound() (int, error) {
	calls := 1
	for started := time.Now(); ; {
		took, err := s.round(calls)
		if err != nil {
			return 0, err
		}
		if took < roundTime {
			calls *= 2
		} else if time.Since(started) >= warmUpTime {
			return calls, nil
		}
	}
}

// The result is the nanoseconds for one call of each side, in its quickest round.
func race(sides ...side) (best []float64, err error) {
	calls := make([]int, len(sides))
	for index, each := range sides {
		if calls[index], err = each.callsInARound(); err != nil {
			return nil, err
		}
		best = append(best, math.MaxFloat64)
	}
	for range rounds {
		for index, each := range sides {
			took, err := each.round(calls[index])
			if err != nil {
				return nil, err
			}
			best[index] = min(best[index], float64(took.Nanoseconds())/float64(calls[index]))
		}
	}
	return best, nil
}
