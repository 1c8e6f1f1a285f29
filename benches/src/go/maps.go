package main

import (
	"os"
	"sync"
)

// Each call reports the word of the value that it found.
type store[K comparable, V any] interface {
	load(K) (uint64, bool)
	swap(K, V) (loaded bool)
	remove(K) bool
	increment(K) (uint64, bool)
	loadOrStore(K, V) (uint64, bool)
	compareAndSwap(key K, old, new V) bool
	compareAndDelete(key K, old V) bool
	walk(func(K, uint64) bool)
	clear()
}

func newStore[K comparable, V any](capacity int) store[K, V] {
	if os.Args[1] == "sync" {
		return &syncMap[K, V]{}
	}
	return &lockedMap[K, V]{entries: make(map[K]V, capacity)}
}

type lockedMap[K comparable, V any] struct {
	lock    sync.RWMutex
	entries map[K]V
}

func (m *lockedMap[K, V]) load(key K) (word uint64, ok bool) {
	m.lock.RLock()
	value, ok := m.entries[key]
	if ok {
		word = wordOf(&value)
	}
	m.lock.RUnlock()
	return word, ok
}

func (m *lockedMap[K, V]) swap(key K, value V) bool {
	m.lock.Lock()
	before := len(m.entries)
	m.entries[key] = value
	loaded := len(m.entries) == before
	m.lock.Unlock()
	return loaded
}

func (m *lockedMap[K, V]) remove(key K) bool {
	m.lock.Lock()
	before := len(m.entries)
	delete(m.entries, key)
	removed := len(m.entries) < before
	m.lock.Unlock()
	return removed
}

func (m *lockedMap[K, V]) increment(key K) (word uint64, ok bool) {
	m.lock.Lock()
	value, ok := m.entries[key]
	if ok {
		wordsOf(&value)[0] += increment
		m.entries[key] = value
		word = wordOf(&value)
	}
	m.lock.Unlock()
	return word, ok
}

func (m *lockedMap[K, V]) loadOrStore(key K, value V) (word uint64, loaded bool) {
	m.lock.Lock()
	found, loaded := m.entries[key]
	if loaded {
		word = wordOf(&found)
	} else {
		m.entries[key] = value
	}
	m.lock.Unlock()
	return word, loaded
}

func (m *lockedMap[K, V]) compareAndSwap(key K, old, new V) bool {
	m.lock.Lock()
	found, ok := m.entries[key]
	ok = ok && wordOf(&found) == wordOf(&old)
	if ok {
		m.entries[key] = new
	}
	m.lock.Unlock()
	return ok
}

func (m *lockedMap[K, V]) compareAndDelete(key K, old V) bool {
	m.lock.Lock()
	found, ok := m.entries[key]
	ok = ok && wordOf(&found) == wordOf(&old)
	if ok {
		delete(m.entries, key)
	}
	m.lock.Unlock()
	return ok
}

func (m *lockedMap[K, V]) walk(visit func(K, uint64) bool) {
	m.lock.RLock()
	defer m.lock.RUnlock()
	for key, value := range m.entries {
		if !visit(key, wordOf(&value)) {
			return
		}
	}
}

func (m *lockedMap[K, V]) clear() {
	m.lock.Lock()
	clear(m.entries)
	m.lock.Unlock()
}

// A slice cannot be compared, so one is stored behind a pointer, which compare-and-swap can use.
type syncMap[K comparable, V any] struct {
	entries sync.Map
}

func box[V any](value V) any {
	if isSlice[V]() {
		pointer := new(V)
		*pointer = value
		return pointer
	}
	return value
}

func unbox[V any](stored any) V {
	if isSlice[V]() {
		return *stored.(*V)
	}
	return stored.(V)
}

func wordIn[V any](stored any, ok bool) (uint64, bool) {
	if !ok {
		return 0, false
	}
	value := unbox[V](stored)
	return wordOf(&value), true
}

func (m *syncMap[K, V]) load(key K) (uint64, bool) {
	return wordIn[V](m.entries.Load(key))
}

func (m *syncMap[K, V]) swap(key K, value V) bool {
	_, loaded := m.entries.Swap(key, box(value))
	return loaded
}

func (m *syncMap[K, V]) remove(key K) bool {
	_, loaded := m.entries.LoadAndDelete(key)
	return loaded
}

func (m *syncMap[K, V]) increment(key K) (uint64, bool) {
	for {
		stored, ok := m.entries.Load(key)
		if !ok {
			return 0, false
		}
		value := copyOf(unbox[V](stored))
		wordsOf(&value)[0] += increment
		if m.entries.CompareAndSwap(key, stored, box(value)) {
			return wordOf(&value), true
		}
	}
}

func (m *syncMap[K, V]) loadOrStore(key K, value V) (uint64, bool) {
	return wordIn[V](m.entries.LoadOrStore(key, box(value)))
}

func (m *syncMap[K, V]) compareAndSwap(key K, old, new V) bool {
	return m.entries.CompareAndSwap(key, old, new)
}

func (m *syncMap[K, V]) compareAndDelete(key K, old V) bool {
	return m.entries.CompareAndDelete(key, old)
}

func (m *syncMap[K, V]) walk(visit func(K, uint64) bool) {
	m.entries.Range(func(key, stored any) bool {
		word, _ := wordIn[V](stored, true)
		return visit(key.(K), word)
	})
}

func (m *syncMap[K, V]) clear() {
	m.entries.Clear()
}
