// The programs of `gomap race`, on Go's built-in map. Usage: programs NAME ROUNDS
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"strconv"
	"sync"
)

const (
	writers = 11
	keys    = 101
	ranges  = 1024
)

// together runs each round function on a goroutine of its own, that many times over.
func together(rounds int, threads ...func()) {
	var running sync.WaitGroup
	for _, round := range threads {
		running.Add(1)
		go func(round func()) {
			defer running.Done()
			for i := 0; i < rounds; i++ {
				round()
			}
		}(round)
	}
	running.Wait()
}

func main() {
	rounds, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}

	var names []string
	for i := 0; i < keys; i++ {
		names = append(names, fmt.Sprint("test_", i))
	}
	named := map[string]int{}
	fill := func() {
		for i, name := range names {
			named[name] = i
		}
	}
	lookUp := func() {
		for i, name := range names {
			if named[name] != i {
				log.Fatal("wrong value for ", name)
			}
		}
	}
	clone := func() {
		if len(maps.Clone(named)) != keys {
			log.Fatal("the clone has the wrong length")
		}
	}

	squares := map[int]int{1: 1, 2: 4, 3: 9}
	walk := func() {
		for i := 0; i < ranges; i++ {
			sum := 0
			for key := range squares {
				sum += key
			}
			if sum != 6 {
				log.Fatal("a range missed or repeated a key")
			}
		}
	}
	addOne := func() {
		for i := 0; i < ranges; i++ {
			for key, value := range squares {
				squares[key] = value + 1
			}
		}
	}

	switch os.Args[1] {
	case "writes":
		threads := make([]func(), writers)
		for i := range threads {
			threads[i] = fill
		}
		together(rounds, threads...)
	case "read":
		fill()
		together(rounds, lookUp, fill)
	case "clone":
		fill()
		together(rounds, clone, fill)
	case "iterate":
		together(rounds, walk, addOne)
	case "readers":
		together(rounds, walk, walk)
	default:
		log.Fatal("no such program: ", os.Args[1])
	}
}
