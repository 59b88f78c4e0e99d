// Package hold keeps the one hold that all of a Mage process shares. It is
// counted, and global, because mg.Deps passes no context down.
//
// The first caller starts a session: one wait for the lock, and then the hold.
// Callers that come meanwhile use the same session, and the last to leave ends it.
// A caller wants the hold either for the whole process (this file), or for one command
// (command.go). Commands take turns (turn.go).
package hold

import (
	"context"
	"fmt"
	"sync"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/request"
)

var (
	mu       sync.Mutex // guards these, and the fields of every session that say so
	options  request.Options
	current  *session // the one that a new caller uses; may be nil
	exported environment
	// taken counts the holds that this process has had, by name. The history knows each
	// by its number, or a light one, just remembered, would vouch for a heavy one.
	taken = map[string]int{}
)

// Configure sets the options of the holds that begin after it, and the limit on steps at once.
func Configure(opts heavylock.Options) {
	mu.Lock()
	defer mu.Unlock()
	options = request.Options(opts)
	if current != nil && current.hasLock() {
		current.applySteps()
	}
}

// A User is a caller that wants the hold for the whole process, from the moment that it has
// the lock until it leaves. Meanwhile the hold's variables are in the process's environment,
// so that every child can join.
type User struct {
	session *session
	began   bool   // it started the session
	disown  func() // undoes AdoptProgram

	leave    sync.Once
	leaveErr error
}

// Enter waits until the process holds the lock, or ctx ends. The caller must Leave.
func Enter(ctx context.Context) (*User, error) {
	s, began, err := enterSession(ctx, nil)
	if err != nil {
		return nil, forMage(err)
	}
	mu.Lock()
	defer mu.Unlock()
	exported.add(s.handle)
	return &User{session: s, began: began, disown: s.handle.AdoptProgram()}, nil
}

// Leave gives up this user's part in the hold, and releases the lock if it is the
// last. exitCode is nil if the caller cannot know how its work ended. A second call
// returns what the first did.
func (u *User) Leave(exitCode *int) error {
	u.leave.Do(func() {
		mu.Lock()
		defer mu.Unlock()
		u.disown()
		exported.remove(u.session.handle)
		if u.began && exitCode != nil {
			// Its work encloses that of the other users, whose failures it may have dealt with.
			u.session.outcome = outcome{}
		}
		u.leaveErr = forMage(u.session.leave(exitCode))
	})
	return u.leaveErr
}

// Do calls fn between Enter and Leave. It returns fn's error as it is, since Mage reads the
// exit code from it.
func Do(ctx context.Context, fn func(*acquire.Handle) error) error {
	user, err := Enter(ctx)
	if err != nil {
		return err
	}
	return callThenLeave(func() error { return fn(user.session.handle) }, user.Leave)
}

// callThenLeave calls leave with the exit code of work, even if work panics. It returns
// work's error, or else leave's.
func callThenLeave(work func() error, leave func(exitCode *int) error) (err error) {
	code := 1 // if work panics
	defer func() {
		leaveErr := leave(&code)
		if err == nil {
			err = leaveErr
		}
	}()
	err = work()
	code = holding.ExitCode(err)
	return err
}

// forMage says whose error it is, since Mage prints only its text.
func forMage(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("heavy-lock: %w", acquire.Retype[heavylock.Error](err))
}
