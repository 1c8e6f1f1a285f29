// The oracle drives Go 1.23's real map and prints one line for each operation:
//
//	operation | header | changed chains of the current array | changed chains of the old array
//
// Usage: go run . small|full
package main

import (
	"bufio"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
)

var (
	out    = bufio.NewWriter(os.Stdout)
	random = rand.New(rand.NewPCG(1, 23))
)

// spread is a good hash.
func spread(key uint64) uint64 {
	key = (key + 1) * 0x9e3779b97f4a7c15
	key = (key ^ key>>32) * 0xd6e8feb86659fd93
	return key ^ key>>32
}

// clumped sends runs of keys to one chain, so that a moving window of keys leaves
// empty overflow buckets behind it.
func clumped(run uint64) func(uint64) uint64 {
	return func(key uint64) uint64 { return spread(key)&^0xffff | key/run&0xffff }
}

// lowTop keeps the top byte below 8, where the marks live, and makes tophashes collide.
func lowTop(key uint64) uint64 { return spread(key) >> 5 }

func constant(uint64) uint64 { return 0xab00000000000003 }

func identity(key uint64) uint64 { return key }

// mixed does every kind of operation, on present and absent keys. The map fills, then drains.
func mixed(m *realMap, keys uint64, steps int) {
	for step := range steps {
		assigns := 70
		if step > steps*2/3 {
			assigns = 10
		}
		switch key, dice := random.Uint64N(keys), random.IntN(100); {
		case dice < assigns:
			m.assign(key)
		case dice < 92:
			m.delete(key)
		default:
			m.get(key)
		}
	}
}

// churn slides a window of live keys along. With creep, the window widens during each
// same-size growth, which takes the count past the load limit.
func churn(m *realMap, live, steps int, creep bool) {
	var oldest, next uint64
	for range steps {
		creeping := creep && m.flags&sameSizeFlag != 0
		switch {
		case random.IntN(16) == 0:
			m.delete(next + 1000)
		case m.count >= live && !creeping:
			m.delete(oldest)
			oldest++
		default:
			m.assign(next)
			next++
		}
	}
}

// interrupted clears the map in the middle of each growth.
func interrupted(m *realMap, clears int) {
	m.clear()
	m.delete(0)
	for key := uint64(0); clears > 0; key++ {
		m.assign(key)
		if m.flags&sameSizeFlag == 0 && key%3 == 0 {
			m.delete(key - 20)
		}
		if m.old != nil {
			m.clear()
			clears--
		}
	}
	mixed(m, 30, 30)
}

// emptied deletes the last key while a growth is under way, after which
// neither delete nor clear may move the growth on.
func emptied() {
	m := newMap("emptied in mid-growth", clumped(9), 50)
	for key := uint64(0); m.old == nil; key++ {
		m.assign(key)
		if m.old == nil && key%9 == 8 {
			for gone := key - 8; gone <= key; gone++ {
				m.delete(gone)
			}
		}
		if m.old != nil {
			m.delete(key)
		}
	}
	m.delete(1)
	m.clear()
	mixed(m, 40, 20)
}

// longSkip evacuates a run of old buckets ahead of the mark, longer than the mark may skip at once.
func longSkip() {
	m := newMap("long skip", identity, 13<<11)
	for key := uint64(0); m.old == nil; key++ {
		m.assign(key)
	}
	for key := uint64(1300); m.old != nil; key++ {
		m.assign(key)
	}
}

func small() {
	for _, hint := range []int{8, 9, 13, 14, 104, 105, 1 << 62} {
		mixed(newMap("hint", spread, hint), 4, 3)
	}
	mixed(newMap("spread", spread, 0), 200, 220)
	mixed(newMap("low top byte", lowTop, 0), 40, 70)
	mixed(newMap("one chain", constant, 0), 30, 110)
	churn(newMap("churn", clumped(12), 0), 25, 300, true)
	interrupted(newMap("cleared in mid-growth", clumped(10), 14), 2)
	emptied()
}

func full() {
	small()
	for hint := range 900 {
		newMap("hint", spread, hint).assign(1)
	}
	for _, keys := range []uint64{12, 60, 300, 1500, 6000} {
		steps := 2000 + int(keys)*3
		mixed(newMap("spread", spread, 0), keys, steps)
		mixed(newMap("spread, with a hint", spread, int(keys/4)), keys, steps)
		mixed(newMap("low top byte", lowTop, 0), keys, steps)
		mixed(newMap("clumped", clumped(20), 0), keys, steps)
	}
	mixed(newMap("one chain", constant, 0), 400, 6000)
	for _, live := range []int{12, 13, 25, 26, 52, 103, 104, 208, 416} {
		for _, run := range []uint64{9, 14, 30} {
			churn(newMap("churn", clumped(run), 0), live, 3000+live*20, false)
			churn(newMap("churn past the limit", clumped(run), live), live, 1000+live*10, true)
		}
	}
	churn(newMap("churn, good hash", spread, 0), 104, 30000, false)
	interrupted(newMap("cleared in mid-growth", spread, 0), 7)
	interrupted(newMap("cleared in mid-growth", clumped(17), 0), 12)
	longSkip()
}

func main() {
	if !strings.HasPrefix(runtime.Version(), "go1.23") {
		log.Fatalf("the oracle needs Go 1.23, and this is %s", runtime.Version())
	}
	runs := map[string]func(){"small": small, "full": full}
	if len(os.Args) != 2 || runs[os.Args[1]] == nil {
		log.Fatal("usage: oracle small|full")
	}
	runs[os.Args[1]]()
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
