// Package fuzz has only tests: the fuzz targets of the parsers that Skerry wrote, but for the server's.
// They share one package so that one instrumented binary serves them all: .ci/fuzz runs it.
//
// They call the parsers themselves, below the engine's recover, so a panic is a finding. Their
// seeds are the project's own test files. A finding is mended with a plain test beside its cause.
package fuzz
