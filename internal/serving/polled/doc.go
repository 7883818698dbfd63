// Package polled serves on a listener that a WASI host has opened, by trying each call again on a timer.
//
// Package net would leave the waiting to the host. But Go asks the host only when no goroutine can
// run, so one long computation would shut every connection out. And wazero sleeps until the next
// timer whatever arrives, or for ever if there is none, and cannot wait for room to write.
package polled
