// SPDX-License-Identifier: GPL-2.0-only

// One goroutine waits for a file lock. At a line of input, others fight over a mutex.
package main

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

//go:noinline
func lockFile() {
	file, _ := os.Create("lock")
	syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	files = append(files, file)
}

var files []*os.File

func cpuTime() time.Duration {
	var usage syscall.Rusage

	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	var mutex sync.Mutex

	lockFile()
	go lockFile()
	fmt.Println("ready")
	fmt.Scanln()
	for i := 0; i < 4; i++ {
		go func() {
			for {
				mutex.Lock()
				cpuTime()
				mutex.Unlock()
			}
		}()
	}
	for start := cpuTime(); cpuTime()-start < 2*time.Second; {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println("done")
	select {}
}
