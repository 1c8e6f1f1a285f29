package main

import (
	"slices"
	"unsafe"
)

// Keys are uint64 or string, and values uint64, [32]uint64 or []uint64. These functions tell them
// apart by size, which the compiler knows. A type switch or a method would cost Go a call that the
// Rust maps do not pay.

// The low half of a value's word is its key's tag, and the high half counts updates.
const increment = 1 << 32

func isString[K any]() bool {
	var key K
	return unsafe.Sizeof(key) == unsafe.Sizeof("")
}

func isSlice[V any]() bool {
	var value V
	return unsafe.Sizeof(value) == unsafe.Sizeof([]uint64{})
}

func keyOn[K any](word uint64, strings []string) K {
	if isString[K]() {
		return *(*K)(unsafe.Pointer(&strings[word]))
	}
	return *(*K)(unsafe.Pointer(&word))
}

func tagOf[K any](key K) uint32 {
	if !isString[K]() {
		return uint32(*(*uint64)(unsafe.Pointer(&key)))
	}
	text := *(*string)(unsafe.Pointer(&key))
	if len(text) == 0 {
		return 0
	}
	return uint32(len(text))<<8 | uint32(text[len(text)-1])
}

func sizeOfText[K any](key K) uint64 {
	if isString[K]() {
		return uint64(len(*(*string)(unsafe.Pointer(&key))))
	}
	return 0
}

func wordsOf[V any](value *V) []uint64 {
	if isSlice[V]() {
		return *(*[]uint64)(unsafe.Pointer(value))
	}
	return unsafe.Slice((*uint64)(unsafe.Pointer(value)), unsafe.Sizeof(*value)/8)
}

// Reads each cache line of the value.
func wordOf[V any](value *V) uint64 {
	if unsafe.Sizeof(*value) == 8 {
		return *(*uint64)(unsafe.Pointer(value))
	}
	return readEachLine(wordsOf(value))
}

func readEachLine(words []uint64) (word uint64) {
	for i := 0; i < len(words); i += 8 {
		word |= words[i]
	}
	return word
}

func newValue[V any](word uint64, bytes int) (value V) {
	if unsafe.Sizeof(value) == unsafe.Sizeof([]uint64{}) {
		words := make([]uint64, (bytes+7)/8)
		words[0] = word
		*(*[]uint64)(unsafe.Pointer(&value)) = words
	} else {
		*(*uint64)(unsafe.Pointer(&value)) = word
	}
	return value
}

func copyOf[V any](value V) V {
	if isSlice[V]() {
		*(*[]uint64)(unsafe.Pointer(&value)) = slices.Clone(wordsOf(&value))
	}
	return value
}
