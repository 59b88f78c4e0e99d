package heavylock

import "context"

type contextKey struct{}

// carried lists a context's holds, innermost first. There are several when
// code holds more than one lock file.
type carried struct {
	hold  *Hold
	outer *carried
}

func carriedBy(ctx context.Context) *carried {
	c, _ := ctx.Value(contextKey{}).(*carried)
	return c
}

// NewContext returns a context that carries hold. Until hold is released,
// calls with that context join it, unless [Options.Path] names another file.
func NewContext(ctx context.Context, hold *Hold) context.Context {
	if hold == nil {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, &carried{hold, carriedBy(ctx)})
}

// FromContext returns the hold that ctx carries, released or not.
func FromContext(ctx context.Context) (*Hold, bool) {
	if c := carriedBy(ctx); c != nil {
		return c.hold, true
	}
	return nil, false
}

// joinCarried joins the innermost unreleased hold in ctx whose path is wanted.
func joinCarried(ctx context.Context, wanted func(path string) bool) *Hold {
	for c := carriedBy(ctx); c != nil; c = c.outer {
		if t := c.hold.taking; t != nil && wanted(t.path) {
			if hold := c.hold.join(); hold != nil {
				return hold
			}
		}
	}
	return nil
}
