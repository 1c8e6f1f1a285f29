// Runs the harness's tapes on one of Go's maps. Each request is a line of JSON on standard input,
// and is answered with one.
package main

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

type request struct {
	Do           string
	KeyType      string `json:"key_type"`
	ValueType    string `json:"value_type"`
	ValueBytes   int    `json:"value_bytes"`
	Capacity     int
	Setup        int
	Threads      int
	Step         int
	Batch        int
	Loops        bool
	Cursors      []int
	WarmUp       time.Duration `json:"warm_up"`
	Time         time.Duration
	TimeEachCall bool `json:"time_each_call"`
}

type reply struct {
	Tally       tally       `json:"tally"`
	Census      census      `json:"census"`
	Operations  int         `json:"operations"`
	Nanoseconds int64       `json:"nanoseconds"`
	Cursors     []int       `json:"cursors,omitempty"`
	Latency     [][2]uint64 `json:"latency,omitempty"`
	Bytes       uint64      `json:"bytes"`
}

type tape struct {
	ops []byte
	// Integer keys, or indices into strings.
	keys    []uint64
	strings []string
}

type script struct {
	request
	setup, tapes []tape
}

func main() {
	input := bufio.NewReaderSize(os.Stdin, 1<<16)
	output := json.NewEncoder(os.Stdout)
	var current script
	var table runner
	for {
		line, err := input.ReadBytes('\n')
		endOn(err)
		var asked request
		endOn(json.Unmarshal(line, &asked))
		var answer reply
		switch asked.Do {
		case "load":
			tapes := readTapes(input, asked.Setup+asked.Threads)
			current = script{asked, tapes[:asked.Setup], tapes[asked.Setup:]}
		case "reset":
			table = nil
			table, answer.Tally = current.newTable()
		case "play":
			answer = play(table, &current, asked)
		case "census":
			answer.Census = table.count()
		case "release":
			table = nil
		case "weigh":
			answer = current.weigh()
		}
		// Turning the collector off waits for it, so that it cannot run on another map's clock.
		debug.SetGCPercent(debug.SetGCPercent(-1))
		endOn(output.Encode(answer))
	}
}

// The harness reports the failure, if it is still there.
func endOn(err error) {
	if err != nil {
		os.Exit(1)
	}
}

func readTapes(input io.Reader, count int) []tape {
	read := func(size uint64) []byte {
		bytes := make([]byte, size)
		_, err := io.ReadFull(input, bytes)
		endOn(err)
		return bytes
	}
	number := func() uint64 { return binary.LittleEndian.Uint64(read(8)) }
	tapes := make([]tape, count)
	var strings []string
	for i := range tapes {
		opCount, keyCount, stringCount := number(), number(), number()
		ops, keys := read(opCount), make([]uint64, keyCount)
		endOn(binary.Read(input, binary.LittleEndian, keys))
		// A tape that brings no strings has those of the one before.
		if stringCount > 0 {
			strings = make([]string, stringCount)
			for j := range strings {
				strings[j] = string(read(number()))
			}
		}
		tapes[i] = tape{ops, keys, strings}
	}
	return tapes
}

func (s *script) newTable() (runner, tally) {
	var table runner
	switch [2]string{s.KeyType, s.ValueType} {
	case [2]string{"integer", "word"}:
		table = newRunner[uint64, uint64](s)
	case [2]string{"integer", "inline256"}:
		table = newRunner[uint64, [32]uint64](s)
	case [2]string{"integer", "boxed"}:
		table = newRunner[uint64, []uint64](s)
	case [2]string{"string", "word"}:
		table = newRunner[string, uint64](s)
	default:
		table = newRunner[string, []uint64](s)
	}
	var total tally
	for _, t := range s.setup {
		table.run(t, &total)
	}
	return table, total
}

func (s *script) weigh() reply {
	liveHeap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before := liveHeap()
	table, total := s.newTable()
	if !s.Loops {
		for _, t := range s.tapes {
			table.run(t, &total)
		}
	}
	after := liveHeap()
	counted := table.count()
	runtime.KeepAlive(s)
	// String keys share their bytes with the tapes, where a Rust map owns a copy.
	return reply{Bytes: max(after, before) - before + counted.keyBytes, Census: counted}
}
