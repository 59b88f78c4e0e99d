package holding

import (
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
)

// A note is the one writer of what a hold tells other runs of its activity. Only the
// monitor's timer uses it.
type note struct {
	hold      *Hold
	published record.Activity
}

// publish writes an activity where others read it, if it has changed. Nobody plans
// beside a run that is alone, so that says only whether it idles.
func (n *note) publish(activity record.Activity) {
	if !n.hold.Shared() {
		activity = record.Activity{IdleSinceMs: activity.IdleSinceMs}
	}
	if activity == n.published {
		return
	}
	n.published = activity
	if n.hold.Shared() {
		n.hold.member.Publish(activity)
	} else {
		n.hold.exclusive.Publish(activity)
	}
}

// publishIf is [share.Member.PublishIf], and so only for a member.
func (n *note) publishIf(activity record.Activity, decide func([]share.Listing) bool) (published bool) {
	published = n.hold.member.PublishIf(activity, decide)
	if published {
		n.published = activity
	}
	return published
}
