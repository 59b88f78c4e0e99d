package view

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

func hold(key int64, from, to, waited int) history.Entry {
	return history.Entry{
		Subject:   history.Subject{Command: fmt.Sprint("<x>\uffff\x00", key), Key: key},
		StartedAt: time.Unix(int64(from), 0), Held: time.Duration(to-from) * time.Second, Waited: time.Duration(waited) * time.Second, Peak: 1 << 30,
	}
}

func TestThePictureIsWellFormedAndInsideItsFrame(t *testing.T) {
	for _, n := range []int{0, 1, 5, 500} {
		var entries []history.Entry
		for i := range n {
			entries = append(entries, hold(int64(i%15), i*i, i*i+i%7, i%3))
		}
		var out bytes.Buffer
		require.NoError(t, SVG(&out, entries))
		var doc struct {
			Rect []struct {
				X     float64 `xml:"x,attr"`
				Y     float64 `xml:"y,attr"`
				Width float64 `xml:"width,attr"`
				Title string  `xml:"title"`
			} `xml:"rect"`
		}
		require.NoError(t, xml.Unmarshal(out.Bytes(), &doc))
		described := map[string]bool{}
		for _, r := range doc.Rect {
			require.True(t, r.X >= 0 && r.Y >= 0 && r.Width > 0 && r.X+r.Width <= width, "%+v", r)
			if strings.Contains(r.Title, "started") {
				described[r.Title] = true
			}
		}
		require.Len(t, described, n)
	}
}

func TestHoldsThatRanTogetherAreStackedAndHideNothing(t *testing.T) {
	entries := []history.Entry{hold(1, 0, 10, 0), hold(1, 5, 30, 0), hold(1, 20, 40, 2), hold(1, 40, 50, 15)}
	entries[1].Key = 2
	below := &lane{}
	above := &lane{}
	blocks, highest := stack(memoryChanges(entries, map[int64]*lane{1: below, 2: above}), []*lane{below, above})
	require.EqualValues(t, 2<<30, highest)
	var got [][3]int64
	for _, b := range blocks {
		if b.to.Sub(b.from) > time.Second {
			got = append(got, [3]int64{b.from.Round(time.Second).Unix(), b.to.Round(time.Second).Unix(), b.floor >> 30})
		}
	}
	require.ElementsMatch(t, [][3]int64{{0, 10, 0}, {5, 10, 1}, {10, 20, 0}, {20, 30, 1}, {20, 40, 0}, {40, 50, 0}}, got)
	var l lane
	for i, row := range []int{0, 1, 0, 2} {
		require.Equal(t, row, l.place(entries[i]))
	}
}

func TestThePictureGrowsInStepWithHoldsThatOverlap(t *testing.T) {
	const holds = 400
	var entries []history.Entry
	for i := range holds {
		entries = append(entries, hold(int64(i), i, holds+i, 0))
	}
	var out bytes.Buffer
	require.NoError(t, SVG(&out, entries))
	require.Less(t, strings.Count(out.String(), "<rect"), 2*len(palette)*holds)
}
