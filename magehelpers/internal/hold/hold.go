// Package hold keeps the one hold that all of a Mage process shares. It is
// counted, and global, because mg.Deps passes no context down.
//
// The first caller starts a session: one wait for the lock, and then the hold.
// Callers that come meanwhile use the same session, and the last to leave ends it.
package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/request"
)

var (
	mu       sync.Mutex // guards these, and the count of users in every session
	options  request.Options
	current  *session // the one that a new caller uses; may be nil
	exported environment
	// taken counts the holds that this process has had, by name. The history knows each
	// by its number, or a light one, just remembered, would vouch for a heavy one.
	taken = map[string]int{}
	// interrupted stays set: Mage allows five seconds to clean up after Ctrl-C,
	// and a target that went on to its next command would start it in those.
	interrupted bool
)

// Work is what a caller wants the hold for. Its zero value is [WholeProcess].
type Work struct{ argv []string }

// WholeProcess is any code. The hold's variables go in the process's environment, so
// that every child can join.
var WholeProcess = Work{}

// OneCommand is a command to which the caller gives the hold's variables itself.
func OneCommand(argv []string) Work { return Work{argv: slices.Clone(argv)} }

func (w Work) isWholeProcess() bool { return w.argv == nil }

// Configure sets the options of the holds that begin after it.
func Configure(opts heavylock.Options) {
	mu.Lock()
	defer mu.Unlock()
	options = request.Options(opts)
}

// A User is one caller, from the moment that it has the lock until it leaves.
type User struct {
	session *session
	work    Work
	began   bool   // it started the session
	disown  func() // undoes AdoptProgram, if the work is the whole process

	leave    sync.Once
	leaveErr error
}

// Enter waits until the process holds the lock, or ctx ends. The caller must Leave.
func Enter(ctx context.Context, work Work) (*User, error) {
	s, began, err := useSession(ctx, work)
	if err != nil {
		return nil, forMage(err)
	}
	if err := s.await(ctx); err != nil {
		mu.Lock()
		defer mu.Unlock()
		s.addOutcome(nil, false) // its work has not run
		return nil, forMage(errors.Join(err, s.removeUser()))
	}
	mu.Lock()
	defer mu.Unlock()
	current = s
	user := &User{session: s, work: work, began: began}
	if work.isWholeProcess() {
		exported.add(s.handle)
		user.disown = s.handle.AdoptProgram()
	}
	return user, nil
}

// Leave gives up this user's part in the hold, and releases the lock if it is the
// last. exitCode is nil if the caller cannot know how its work ended. A second call
// returns what the first did.
func (u *User) Leave(exitCode *int) error {
	u.leave.Do(func() {
		mu.Lock()
		defer mu.Unlock()
		if u.work.isWholeProcess() {
			u.disown()
			exported.remove(u.session.handle)
		}
		u.session.addOutcome(exitCode, u.began && u.work.isWholeProcess())
		u.leaveErr = forMage(u.session.removeUser())
	})
	return u.leaveErr
}

// Do calls fn between Enter and Leave, and for a command once that has its turn. It
// returns fn's error as it is, since
// Mage reads the exit code from it.
func Do(ctx context.Context, work Work, fn func(*acquire.Handle) error) (err error) {
	user, err := Enter(ctx, work)
	if err != nil {
		return err
	}
	code := 1 // if fn panics
	defer func() {
		if leaveErr := user.Leave(&code); err == nil {
			err = leaveErr
		}
	}()
	if work.isWholeProcess() {
		err = fn(user.session.handle)
	} else {
		err = user.session.runStep(ctx, work, fn)
	}
	code = holding.ExitCode(err)
	return err
}

// forMage says whose error it is, since Mage prints only its text.
func forMage(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("heavy-lock: %w", err)
}
