// Package conformance holds the tests that compare Skerry with TensorFlow. The Python beside them
// records TensorFlow's answers in testdata, so the tests themselves need only Go.
package conformance
