package share

import "github.com/heavylock/heavy-lock/internal/lock/record"

// GaveWay returns <lock>.gaveway, the folder of the runs that have left the lock while their
// commands run on. It has notes and a mutex as a shared hold's folder has, but is no hold, and
// keeps nobody out. It lets every guard see who has taken the machine's memory.
func GaveWay(lock string) Folder { return Folder{path: lock + ".gaveway"} }

// Add lists the run with an id, until it calls [Folder.Remove] or dies.
func (f Folder) Add(id string, note record.Note) (*Note, error) {
	held, err := f.lock(leavePatience)
	if err != nil {
		return nil, err
	}
	defer held.unlock()
	return held.addNote(id, note)
}

// Remove undoes Add. The note may be nil.
func (f Folder) Remove(note *Note) {
	note.remove()
	f.Exclusively(func() {}) // whose end removes a folder that is empty
}
