// Package view shows the status and the history: as tables, as JSON and as a
// picture. Text from another process stays text in each.
package view

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/heavylock/heavy-lock/internal/text"
)

// unknown fills a cell that has no figure.
const unknown = "-"

// A table prints rows in columns.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) { fmt.Fprintln(t, strings.Join(cells, "\t")) }

func size(bytes int64) string {
	if bytes == 0 {
		return unknown
	}
	return text.Size(bytes)
}

// printJSON writes one line. JSON lets through some characters that a terminal
// acts on, so it escapes those too.
func printJSON[T statusJSON | entryJSON | totalJSON](out io.Writer, doc T) error {
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r != '\n' && text.Unsafe(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(out, safe.String())
	return err
}

// orNull is for a number whose 0 means that it is not known.
func orNull(n int64) *int64 {
	if n == 0 {
		return nil
	}
	return &n
}

func millisOrNull(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return orNull(t.UnixMilli())
}
