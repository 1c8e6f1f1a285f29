package main

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unsafe"
)

// header has the memory layout of Go 1.23's map header.
type header struct {
	count     int
	flags     uint8
	b         uint8
	noverflow uint16
	_         uint32 // seed
	current   *bucket
	old       *bucket
	nevacuate int
	_         unsafe.Pointer // spare buckets
}

const sameSizeFlag = 8

// bucket has the memory layout of one bucket of a map[uint64]uint64.
type bucket struct {
	tophashes [8]byte
	_         [16]uint64
	overflow  *bucket
}

// descriptor has the memory layout of Go 1.23's description of a map type.
type descriptor struct {
	_      [6]uintptr
	_      [3]unsafe.Pointer // the types of key, value and bucket
	hasher func(key unsafe.Pointer, seed uintptr) uintptr
	_      uint64 // sizes and flags
}

//go:linkname makemap runtime.makemap
func makemap(t *descriptor, hint int, h *header) *header

//go:linkname mapassign runtime.mapassign
func mapassign(t *descriptor, h *header, key *uint64) *uint64

//go:linkname mapaccess2 runtime.mapaccess2
func mapaccess2(t *descriptor, h *header, key *uint64) (*uint64, bool)

//go:linkname mapdelete runtime.mapdelete
func mapdelete(t *descriptor, h *header, key *uint64)

//go:linkname mapclear runtime.mapclear
func mapclear(t *descriptor, h *header)

// realMap is the runtime's own map, with its hasher replaced by one that has no seed.
// Each operation prints itself and what it changed.
type realMap struct {
	*header
	kind    *descriptor
	hash    func(uint64) uint64
	printed map[string][]string // the chains of each array, as last printed
	values  uint64
}

func newMap(name string, hash func(uint64) uint64, hint int) *realMap {
	var sample any = map[uint64]uint64{}
	kind := **(**descriptor)(unsafe.Pointer(&sample))
	kind.hasher = func(key unsafe.Pointer, _ uintptr) uintptr { return uintptr(hash(*(*uint64)(key))) }
	m := &realMap{header: makemap(&kind, hint, nil), kind: &kind, hash: hash, printed: map[string][]string{}}
	fmt.Fprintf(out, "make %d %s", hint, name)
	m.printState()
	return m
}

func (m *realMap) assign(key uint64) {
	m.values++
	fmt.Fprintf(out, "assign %s %d", m.describe(key), m.values)
	*mapassign(m.kind, m.header, &key) = m.values
	m.printState()
}

func (m *realMap) get(key uint64) {
	fmt.Fprintf(out, "get %s", m.describe(key))
	m.printState()
}

func (m *realMap) delete(key uint64) {
	fmt.Fprintf(out, "delete %s", m.describe(key))
	mapdelete(m.kind, m.header, &key)
	m.printState()
}

func (m *realMap) clear() {
	fmt.Fprint(out, "clear")
	mapclear(m.kind, m.header)
	m.printState()
}

// describe gives the key, its hash, and what a lookup finds now.
func (m *realMap) describe(key uint64) string {
	found := "-"
	if value, ok := mapaccess2(m.kind, m.header, &key); ok {
		found = fmt.Sprint(*value)
	}
	return fmt.Sprintf("%d %x %s", key, m.hash(key), found)
}

func (m *realMap) printState() {
	growing, sameSize := m.old != nil, m.flags&sameSizeFlag != 0
	fmt.Fprintf(out, "|%d %d %d %t %t %d", m.count, m.b, m.noverflow, growing, sameSize, m.nevacuate)
	size := 1 << m.b
	m.printChanges("current", m.current, size)
	switch {
	case !growing:
		size = 0
	case !sameSize:
		size /= 2
	}
	m.printChanges("old", m.old, size)
	fmt.Fprintln(out)
}

// printChanges prints each chain that differs from when it was last printed.
// An array whose size has changed starts again from empty chains.
func (m *realMap) printChanges(name string, array *bucket, size int) {
	if len(m.printed[name]) != size {
		m.printed[name] = make([]string, size)
		for i := range size {
			m.printed[name][i] = strings.Repeat("\x00", 8)
		}
	}
	fmt.Fprint(out, "|")
	if array == nil {
		return
	}
	printed, buckets := m.printed[name], unsafe.Slice(array, size)
	var chain []byte
	for i := range buckets {
		chain = chain[:0]
		for b := &buckets[i]; b != nil; b = b.overflow {
			chain = append(chain, b.tophashes[:]...)
		}
		if printed[i] != string(chain) {
			printed[i] = string(chain)
			fmt.Fprintf(out, " %d=%s", i, hex.EncodeToString(chain))
		}
	}
}
