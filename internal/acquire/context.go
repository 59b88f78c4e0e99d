package acquire

import "context"

type contextKey struct{}

// A handleList is the handles that a context carries, innermost first. There are
// several when code holds more than one lock file.
type handleList struct {
	handle *Handle
	outer  *handleList
}

func handlesIn(ctx context.Context) *handleList {
	list, _ := ctx.Value(contextKey{}).(*handleList)
	return list
}

// NewContext returns a context with which calls join handle's hold, until handle
// is released. For a nil handle it returns ctx.
func NewContext(ctx context.Context, handle *Handle) context.Context {
	if handle == nil {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, &handleList{handle: handle, outer: handlesIn(ctx)})
}

// FromContext returns the innermost handle in ctx, released or not, or nil.
func FromContext(ctx context.Context) *Handle {
	if list := handlesIn(ctx); list != nil {
		return list.handle
	}
	return nil
}

// joinFromContext joins the innermost hold in ctx whose handle is not released, or
// returns nil. If the caller chose a path, only a hold on that lock will do.
func joinFromContext(ctx context.Context, chosePath bool, path string) *Handle {
	mu.Lock()
	defer mu.Unlock()
	for list := handlesIn(ctx); list != nil; list = list.outer {
		handle := list.handle
		if handle.target == nil || handle.released || !handle.target.canBeJoined() {
			continue
		}
		if !chosePath || samePath(handle.target.path, path) {
			return handle.target.join(handle.address)
		}
	}
	return nil
}
