package exec

import (
	"container/list"
	"context"
	"sync"
)

// A planCache keeps the plans that were used last.
type planCache struct {
	capacity int

	mu     sync.Mutex
	byKey  map[string]*list.Element
	recent list.List // Of *cachedPlan, the latest first.
	misses int64
}

type cachedPlan struct {
	key     string
	plan    *plan         // Nil while it is being made.
	settled chan struct{} // Closed once it has been made, or has failed.
}

// get returns the plan for key. If there is none, one caller builds it, with no lock held, and
// those who want the same key wait. A failure is not kept: it may be only the builder's deadline.
func (c *planCache) get(ctx context.Context, key []byte, build func() (*plan, error)) (*plan, error) {
	for {
		entry, p, added := c.findOrAdd(key)
		switch {
		case p != nil:
			return p, nil
		case added:
			return c.fill(entry, build)
		}
		select {
		case <-entry.settled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *planCache) findOrAdd(key []byte) (entry *cachedPlan, p *plan, added bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if element, ok := c.byKey[string(key)]; ok {
		c.recent.MoveToFront(element)
		entry = element.Value.(*cachedPlan)
		return entry, entry.plan, false
	}
	if c.byKey == nil {
		c.byKey = map[string]*list.Element{}
	}
	c.misses++
	entry = &cachedPlan{key: string(key), settled: make(chan struct{})}
	c.byKey[entry.key] = c.recent.PushFront(entry)
	return entry, nil, true
}

func (c *planCache) fill(entry *cachedPlan, build func() (*plan, error)) (p *plan, err error) {
	defer func() { // Even a panic must let the waiters go.
		c.mu.Lock()
		defer c.mu.Unlock()
		defer close(entry.settled)
		entry.plan = p
		if element, ok := c.byKey[entry.key]; ok && p == nil && element.Value == entry {
			c.remove(element)
		}
		for c.recent.Len() > c.capacity {
			c.remove(c.recent.Back())
		}
	}()
	return build()
}

func (c *planCache) remove(element *list.Element) {
	entry := c.recent.Remove(element).(*cachedPlan)
	delete(c.byKey, entry.key)
	if entry.plan != nil {
		entry.plan.evicted.Store(true)
	}
}

func (c *planCache) missed() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.misses
}

func (c *planCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byKey = nil
	c.recent.Init()
}
