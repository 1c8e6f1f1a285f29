// The Go side of the table benchmark. It answers one request a line:
//
//	lives u64|string KEYS LIVES   nanoseconds of the five phases, then a checksum
//	growth KEYS                   nanoseconds of the slowest insert, then resident bytes gained
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
)

// key and probeOrder must agree with keys.rs; the checksum shows that they do.
func key(index uint64) uint64 {
	z := (index + 1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func probeOrder(count int) []uint64 {
	order := sequence(0, count)
	for i := count - 1; i > 0; i-- {
		j := key(uint64(i)) % uint64(i+1)
		order[i], order[j] = order[j], order[i]
	}
	return order
}

func sequence(from, count int) []uint64 {
	indices := make([]uint64, count)
	for i := range indices {
		indices[i] = uint64(from + i)
	}
	return indices
}

func numbers(indices []uint64) []uint64 {
	keys := make([]uint64, len(indices))
	for i, index := range indices {
		keys[i] = key(index)
	}
	return keys
}

// words lays its strings out in one block, as the Rust side does.
func words(indices []uint64) []string {
	var text []byte
	for _, index := range indices {
		text = fmt.Appendf(text, "user:%d\n", key(index)>>(index%16))
	}
	return strings.Fields(string(text))
}

type keySet[K comparable] struct{ stored, present, absent []K }

func newKeySet[K comparable](count int, spell func([]uint64) []K) keySet[K] {
	return keySet[K]{spell(sequence(0, count)), spell(probeOrder(count)), spell(sequence(count, count))}
}

// The phases are written out for each key type, as Go's generics would bypass its fast map calls.
func numberLife(keys keySet[uint64], lap func()) (sum uint64) {
	m := map[uint64]uint64{}
	for i, k := range keys.stored {
		m[k] = uint64(i)
	}
	lap()
	for i, k := range keys.present {
		sum += m[k] ^ uint64(i)
	}
	lap()
	for _, k := range keys.absent {
		if _, ok := m[k]; ok {
			sum++
		}
	}
	lap()
	for k, v := range m {
		sum += k ^ v
	}
	lap()
	for _, k := range keys.present {
		delete(m, k)
	}
	lap()
	return sum + uint64(len(m))
}

func wordLife(keys keySet[string], lap func()) (sum uint64) {
	m := map[string]uint64{}
	for i, k := range keys.stored {
		m[k] = uint64(i)
	}
	lap()
	for i, k := range keys.present {
		sum += m[k] ^ uint64(i)
	}
	lap()
	for _, k := range keys.absent {
		if _, ok := m[k]; ok {
			sum++
		}
	}
	lap()
	for k, v := range m {
		sum += uint64(len(k)) ^ v
	}
	lap()
	for _, k := range keys.present {
		delete(m, k)
	}
	lap()
	return sum + uint64(len(m))
}

func lives(count int, life func(lap func()) uint64) {
	var phases [5]time.Duration
	var sum uint64
	for range count {
		phase, last := 0, time.Now()
		sum += life(func() {
			now := time.Now()
			phases[phase] += now.Sub(last)
			phase, last = phase+1, now
		})
	}
	// Collect now, so that no collection runs during the next contender's turn.
	runtime.GC()
	for _, phase := range phases {
		fmt.Print(phase.Nanoseconds(), " ")
	}
	fmt.Println(sum)
}

// resident gives Go every chance: it collects, and returns all that it can to the system.
func resident() int {
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	var size, pages int
	if err == nil {
		_, err = fmt.Sscan(string(statm), &size, &pages)
	}
	if err != nil {
		log.Fatal(err)
	}
	return pages * os.Getpagesize()
}

func growth(count uint64) {
	before := resident()
	m := map[uint64]uint64{}
	var slowest, last time.Duration
	start := time.Now()
	for i := range count {
		m[key(i)] = i
		now := time.Since(start)
		slowest, last = max(slowest, now-last), now
	}
	gained := resident() - before
	if uint64(len(m)) != count {
		log.Fatal("the map lost keys")
	}
	fmt.Println(slowest.Nanoseconds(), gained)
}

func main() {
	var numberKeys keySet[uint64]
	var wordKeys keySet[string]
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var count, repeats int
		asks := func(format string, into ...any) bool {
			_, err := fmt.Sscanf(input.Text(), format, into...)
			return err == nil
		}
		switch {
		case asks("lives u64 %d %d", &count, &repeats):
			if len(numberKeys.stored) != count {
				numberKeys = newKeySet(count, numbers)
				runtime.GC()
			}
			lives(repeats, func(lap func()) uint64 { return numberLife(numberKeys, lap) })
		case asks("lives string %d %d", &count, &repeats):
			if len(wordKeys.stored) != count {
				wordKeys = newKeySet(count, words)
				runtime.GC()
			}
			lives(repeats, func(lap func()) uint64 { return wordLife(wordKeys, lap) })
		case asks("growth %d", &count):
			growth(uint64(count))
		default:
			log.Fatal("bad request: ", input.Text())
		}
	}
}
