package record

import (
	"encoding/json"
	"time"
)

// A Note is what a waiter, or a member of a shared hold, says of itself.
type Note struct {
	PID     int
	Command string
	Cwd     string
	Since   time.Time // when a waiter arrived, or when a member entered
	Terms   Terms
}

// noteJSON is a Note as its file has it.
type noteJSON struct {
	PID     int    `json:"pid"`
	Command string `json:"command"`
	Cwd     string `json:"cwd"`
	SinceMs int64  `json:"waitingSinceMs"`
	Terms
}

// Encode returns the bytes of the note's file.
func (n Note) Encode() []byte {
	data, _ := json.Marshal(noteJSON{PID: n.PID, Command: n.Command, Cwd: n.Cwd, SinceMs: n.Since.UnixMilli(), Terms: n.Terms})
	return data
}

// DecodeNote reads a note's file, and reports whether it was whole.
func DecodeNote(data []byte) (n Note, whole bool) {
	var doc noteJSON
	if err := json.Unmarshal(data, &doc); err != nil {
		return Note{}, false
	}
	return Note{PID: doc.PID, Command: doc.Command, Cwd: doc.Cwd, Since: fromMillis(float64(doc.SinceMs)), Terms: doc.Terms}, true
}
