package dsp

import (
	"math"
	"slices"
)

// PowerSpectrum returns the function that gives the squared magnitudes of the frequencies in a frame
// of n samples. The frame gets a periodic Hann window, and zeros up to a power of two.
func PowerSpectrum(n int) func(power, frame []float64) {
	window := make([]float64, n)
	for i := range window {
		window[i] = 0.5 - 0.5*math.Cos(2*math.Pi*float64(i)/float64(n))
	}
	size := PowerOfTwo(n)
	forward, signal, spectrum := ForwardReal(size), make([]float64, size), make([]complex128, size/2+1)
	return func(power, frame []float64) {
		for i, weight := range window {
			signal[i] = weight * frame[i]
		}
		forward(spectrum, signal)
		for i, z := range spectrum {
			power[i] = real(z)*real(z) + imag(z)*imag(z)
		}
	}
}

// A MelBank is a row of overlapping triangular filters, evenly spaced on the mel scale.
type MelBank struct {
	Bands     int
	Low, High float64 // The outer edges, in hertz.
	BinWidth  float64 // Of the spectra that it filters, in hertz.
}

func mel(hertz float64) float64 { return 1127 * math.Log1p(hertz/700) }

// A slope is where a bin lies between the peaks of two bands.
type slope struct {
	bin, rising int     // The band before the rising one falls.
	falling     float64 // The share of the bin that goes to that.
}

func (m MelBank) slopes() []slope {
	peaks := make([]float64, m.Bands+2) // With the outer edges.
	for i := range peaks {
		peaks[i] = mel(m.Low) + (mel(m.High)-mel(m.Low))/float64(m.Bands+1)*float64(i)
	}
	var slopes []slope
	for bin := int(1.5 + m.Low/m.BinWidth); bin <= int(m.High/m.BinWidth); bin++ {
		pitch := mel(float64(bin) * m.BinWidth)
		rising, _ := slices.BinarySearch(peaks[1:m.Bands+1], pitch)
		slopes = append(slopes, slope{bin, rising, (peaks[rising+1] - pitch) / (peaks[rising+1] - peaks[rising])})
	}
	return slopes
}

// Cepstrum returns the function that gives the first mel-frequency cepstral coefficients of a power
// spectrum, which must reach up to m.High.
func (m MelBank) Cepstrum() func(coefficients, power []float64) {
	const quietest = 1e-12
	slopes, padded := m.slopes(), make([]float64, m.Bands+2)
	cosines := make([]float64, 4*m.Bands) // One period holds every factor of the cosine transform.
	for i := range cosines {
		cosines[i] = math.Sqrt(2/float64(m.Bands)) * math.Cos(2*math.Pi*float64(i)/float64(len(cosines)))
	}
	return func(coefficients, power []float64) {
		clear(padded)
		for _, s := range slopes {
			magnitude := math.Sqrt(power[s.bin])
			padded[s.rising] += magnitude * s.falling
			padded[s.rising+1] += magnitude - magnitude*s.falling
		}
		clear(coefficients)
		for band, energy := range padded[1 : m.Bands+1] {
			loudness := math.Log(max(energy, quietest))
			for i, angle := 0, 0; i < len(coefficients); i++ {
				coefficients[i] += loudness * cosines[angle]
				if angle += 2*band + 1; angle >= len(cosines) {
					angle -= len(cosines)
				}
			}
		}
	}
}
