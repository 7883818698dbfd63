package exec

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestMakingAPlanBlocksOnlyItsOwnKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, slow, proceed := planCache{capacity: 4}, &plan{}, make(chan struct{})
		builds := 0
		for range 3 {
			go func() {
				got, err := cache.get(t.Context(), []byte("slow"), func() (*plan, error) {
					<-proceed
					if builds++; builds == 1 {
						return nil, context.Canceled // The next in line takes over.
					}
					return slow, nil
				})
				if got != slow && err == nil {
					t.Error("got another plan")
				}
			}()
		}
		synctest.Wait()

		if _, err := cache.get(t.Context(), []byte("quick"), func() (*plan, error) { return &plan{}, nil }); err != nil {
			t.Error(err)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := cache.get(cancelled, []byte("slow"), nil); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled wait gave %v", err)
		}
		close(proceed)
		synctest.Wait()
		if builds != 2 {
			t.Errorf("built it %d times, want one failure and one success", builds)
		}
	})
}

func TestThePlanUsedLongestAgoIsEvicted(t *testing.T) {
	cache, built := planCache{capacity: 2}, ""
	for _, key := range "abacab" {
		_, _ = cache.get(t.Context(), []byte{byte(key)}, func() (*plan, error) {
			built += string(key)
			return &plan{}, nil
		})
	}
	if built != "abcb" {
		t.Errorf("built %q", built)
	}
}
