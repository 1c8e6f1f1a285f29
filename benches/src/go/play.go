package main

import (
	"math"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// In the order of the harness's Op.
const (
	opGet = iota
	opFetch
	opInsert
	opRemove
	opUpdate
	opUpsert
	opScan
	opLoadOrStore
	opRemoveAndRestore
	opSwapAndBack
	opSwapUnequal
	opSwapSame
	opDeleteEqualAndRestore
	opRemoveAny
	opClear
)

type tally struct {
	Hits     uint64 `json:"hits"`
	Misses   uint64 `json:"misses"`
	Added    uint64 `json:"added"`
	Removed  uint64 `json:"removed"`
	Updated  uint64 `json:"updated"`
	Replaced uint64 `json:"replaced"`
	Cleared  uint64 `json:"cleared"`
	Mismatch uint32 `json:"mismatch"`
}

func (t *tally) add(other tally) {
	t.Hits += other.Hits
	t.Misses += other.Misses
	t.Added += other.Added
	t.Removed += other.Removed
	t.Updated += other.Updated
	t.Replaced += other.Replaced
	t.Cleared += other.Cleared
	t.Mismatch |= other.Mismatch
}

func (t *tally) lookedUp(tag uint32, word uint64, found bool) {
	if found {
		t.Hits++
		t.Mismatch |= tag ^ uint32(word)
	} else {
		t.Misses++
	}
}

type census struct {
	Len      uint64 `json:"len"`
	Updates  uint32 `json:"updates"`
	Mismatch uint32 `json:"mismatch"`
	keyBytes uint64
}

// One map, with its types hidden.
type runner interface {
	run(piece tape, total *tally)
	count() census
}

type typedRunner[K comparable, V any] struct {
	store      store[K, V]
	valueBytes int
}

func newRunner[K comparable, V any](s *script) runner {
	return &typedRunner[K, V]{newStore[K, V](s.Capacity), s.ValueBytes}
}

func (r *typedRunner[K, V]) count() (counted census) {
	r.store.walk(func(key K, word uint64) bool {
		counted.Len++
		counted.Updates += uint32(word / increment)
		counted.Mismatch |= tagOf(key) ^ uint32(word)
		counted.keyBytes += sizeOfText(key)
		return true
	})
	return counted
}

func (r *typedRunner[K, V]) removeAny() (removed bool) {
	var first K
	r.store.walk(func(key K, _ uint64) bool {
		first, removed = key, true
		return false
	})
	return removed && r.store.remove(first)
}

func (r *typedRunner[K, V]) run(piece tape, t *tally) {
	m, bytes := r.store, r.valueBytes
	for i, op := range piece.ops {
		key := keyOn[K](piece.keys[i], piece.strings)
		tag := tagOf(key)
		own := uint64(tag)
		removed, insert := false, false
		switch op {
		case opGet, opFetch:
			word, found := m.load(key)
			t.lookedUp(tag, word, found)
			insert = !found && op == opFetch
		case opInsert:
			insert = true
		case opRemove, opRemoveAndRestore:
			removed = m.remove(key)
			insert = removed && op == opRemoveAndRestore
		case opUpdate, opUpsert:
			word, found := m.increment(key)
			if found {
				t.Updated++
				t.Mismatch |= tag ^ uint32(word)
			}
			insert = !found && op == opUpsert
		case opScan:
			t.Mismatch |= r.count().Mismatch
		case opLoadOrStore:
			word, found := m.loadOrStore(key, newValue[V](own, bytes))
			t.lookedUp(tag, word, found)
			if !found {
				t.Added++
			}
		case opSwapAndBack:
			zero, other := newValue[V](0, bytes), newValue[V](42, bytes)
			if m.compareAndSwap(key, zero, other) && !m.compareAndSwap(key, other, zero) {
				t.Mismatch = 1
			}
		case opSwapUnequal:
			if m.compareAndSwap(key, newValue[V](own+1, bytes), newValue[V](own+2, bytes)) {
				t.Mismatch = 1
			}
		case opSwapSame:
			value := newValue[V](own, bytes)
			t.lookedUp(tag, own, m.compareAndSwap(key, value, value))
		case opDeleteEqualAndRestore:
			removed = m.compareAndDelete(key, newValue[V](own, bytes))
			insert = removed
		case opRemoveAny:
			removed = r.removeAny()
		case opClear:
			m.clear()
			t.Cleared++
		}
		if removed {
			t.Removed++
			t.Replaced++
		}
		if insert {
			t.Replaced++
			if !m.swap(key, newValue[V](own, bytes)) {
				t.Added++
			}
		}
	}
}

func (t tape) piece(index, step int) tape {
	return tape{cut(t.ops, index, step), cut(t.keys, index, step), t.strings}
}

func cut[T any](all []T, index, step int) []T {
	start := index % ((len(all) + step - 1) / step) * step
	return all[start:min(len(all), start+step)]
}

// Counts of calls, by the top 8 bits of their nanoseconds and how far those were shifted.
type histogram [40][256]uint64

func (h *histogram) record(elapsed time.Duration) {
	shift := max(bits.Len64(uint64(elapsed))-8, 0)
	h[shift][elapsed>>shift]++
}

// One goroutine's share of a run. Times count from the start of the program.
type lap struct {
	tally      tally
	operations int
	start, end time.Duration
	latency    *histogram
	_          [128]byte
}

var epoch = time.Now()

// Unlike time.Now, this reads only the monotonic clock.
func now() time.Duration { return time.Since(epoch) }

func (l *lap) work(table runner, s *script, t tape, at int, asked request, start time.Duration) int {
	last := math.MaxInt
	if !s.Loops {
		last = (len(t.keys) + s.Step - 1) / s.Step
	}
	warm := start + asked.WarmUp
	for ; at < last && now() < warm; at++ {
		table.run(t.piece(at, s.Step), &l.tally)
	}
	l.start = now()
	for at < last {
		piece := t.piece(at, s.Step)
		if l.latency == nil {
			table.run(piece, &l.tally)
		} else {
			for i := 0; i < len(piece.keys); i += s.Batch {
				end := min(i+s.Batch, len(piece.keys))
				before := now()
				table.run(tape{piece.ops[i:end], piece.keys[i:end], piece.strings}, &l.tally)
				l.latency.record(now() - before)
			}
		}
		l.operations += len(piece.keys)
		at++
		if asked.Time > 0 && now() >= warm+asked.Time {
			break
		}
	}
	l.end = now()
	return at
}

func play(table runner, s *script, asked request) reply {
	laps := make([]lap, len(s.tapes))
	var arrived, start atomic.Int64
	var done sync.WaitGroup
	for i := range laps {
		if asked.TimeEachCall {
			laps[i].latency = new(histogram)
		}
		done.Add(1)
		go func() {
			defer done.Done()
			if arrived.Add(1) == int64(len(laps)) {
				start.Store(int64(now()))
			}
			// Spinning keeps each goroutine on a core of its own, if there are enough.
			for crowded := len(laps) > runtime.GOMAXPROCS(0); start.Load() == 0; {
				if crowded {
					runtime.Gosched()
				}
			}
			asked.Cursors[i] = laps[i].work(table, s, s.tapes[i], asked.Cursors[i], asked, time.Duration(start.Load()))
		}()
	}
	done.Wait()

	answer := reply{Cursors: asked.Cursors}
	first, last := laps[0].start, laps[0].end
	for i := range laps {
		l := &laps[i]
		answer.Tally.add(l.tally)
		answer.Operations += l.operations
		first, last = min(first, l.start), max(last, l.end)
		if l.latency == nil {
			continue
		}
		for shift := range l.latency {
			for top, calls := range &l.latency[shift] {
				if calls > 0 {
					answer.Latency = append(answer.Latency, [2]uint64{uint64(top) << shift, calls})
				}
			}
		}
	}
	answer.Nanoseconds = int64(last - first)
	return answer
}
