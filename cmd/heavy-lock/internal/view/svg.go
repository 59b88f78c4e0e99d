package view

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/text"
)

// The picture's measures, in pixels.
const (
	width, left, right = 1200, 300, 1160
	top, laneHeight    = 64, 26
	memoryHeight       = 150
)

// palette has a colour for each lane. The last is for all other commands.
var palette = []string{"#0b69c7", "#d95f02", "#1b9e77", "#8456c9", "#c9367d", "#8c6d1f", "#1498b0", "#5f8f12", "#a33a2a", "#6b7280"}

// A picture is the timeline as it is being drawn.
type picture struct {
	out    io.Writer
	axis   axis
	zone   *time.Location
	lanes  map[int64]int // by key
	bottom float64       // of the lanes
}

// SVG draws a lane of waits and holds for each command, and their memory below.
func SVG(out io.Writer, entries []history.Entry) error {
	commands := totals(entries)
	slices.SortStableFunc(commands, func(a, b *total) int { return cmp.Compare(b.held, a.held) })
	p := picture{out: out, axis: newAxis(entries), zone: proc.Zone(), lanes: map[int64]int{}}
	p.bottom = float64(top + laneHeight*min(len(commands), len(palette)))
	height := p.bottom + memoryHeight + 90
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %.0f" font-family="sans-serif" font-size="12" fill="#1f2937">`+"\n", width, height)
	p.rect(0, 0, width, height, `fill="#fff"`, "")
	p.label(16, 26, `font-size="16" font-weight="bold"`, fmt.Sprintf("Holds of the lock: %d", len(entries)))
	if len(entries) > 0 {
		p.label(16, 46, `fill="#6b7280"`, "A pale bar is a wait, a solid one a hold, and a red mark a failure. Idle time is shortened, most at the dashed lines.")
		p.drawLanes(commands)
		p.drawAxis()
		p.drawHolds(entries)
		p.drawMemory(entries)
	}
	_, err := fmt.Fprintln(out, "</svg>")
	return err
}

func (p picture) x(t time.Time) float64 { return left + (right-left)*p.axis.at(t) }

func (p picture) drawLanes(commands []*total) {
	for i, c := range commands {
		lane := min(i, len(palette)-1)
		if p.lanes[c.Key] = lane; i != lane {
			continue
		}
		name := text.Cut(c.Command, 28) + " · " + text.Cut(filepath.Base(c.Cwd), 12)
		if others := len(commands) - lane; others > 1 && lane == len(palette)-1 {
			name = fmt.Sprintf("%d other commands", others)
		}
		y := float64(top + lane*laneHeight)
		p.rect(left, y+1, right-left, laneHeight-2, `fill="#f5f6f8"`, "")
		p.label(left-10, y+17, `text-anchor="end" fill="`+palette[lane]+`"`, name)
	}
}

func (p picture) drawAxis() {
	const ticks = 6
	base, day := p.bottom+30+memoryHeight, ""
	for i := range ticks + 1 {
		at := p.axis.moment(float64(i) / ticks).In(p.zone)
		p.rect(p.x(at), base, 1, 5, "", "")
		p.label(p.x(at), base+18, `text-anchor="middle"`, at.Format(time.TimeOnly))
		if today := at.Format(time.DateOnly); today != day {
			day = today
			p.label(p.x(at), base+34, `text-anchor="middle" fill="#6b7280"`, day)
		}
	}
	for i, s := range p.axis.busy {
		if s.cut {
			fmt.Fprintf(p.out, `<path d="M%.1f %dV%.0f" stroke="#9ca3af" stroke-dasharray="3 4"/>`+"\n", (p.x(p.axis.busy[i-1].to)+p.x(s.from))/2, top, base)
		}
	}
}

func (p picture) drawHolds(entries []history.Entry) {
	for _, e := range entries { // waits first, so that none covers a hold
		from, lane := p.x(e.StartedAt.Add(-e.Waited)), p.lanes[e.Key]
		if w := p.x(e.StartedAt) - from; w >= 0.2 {
			p.rect(from, float64(top+lane*laneHeight+9), w, 8, `fill="`+palette[lane]+`" opacity=".25"`, p.describe(e))
		}
	}
	for _, e := range entries {
		x, w := p.extent(e)
		y := float64(top + p.lanes[e.Key]*laneHeight)
		if p.rect(x, y+5, w, 16, `fill="`+palette[p.lanes[e.Key]]+`"`, p.describe(e)); !e.Succeeded() {
			p.rect(x, y+1, max(w, 2), 3, `fill="#e11d1d"`, "")
		}
	}
}

// extent leaves a hairline between one hold and the next, where there is room.
func (p picture) extent(e history.Entry) (x, w float64) {
	x = p.x(e.StartedAt)
	if w = p.x(e.StartedAt.Add(e.Held)) - x; w > 4 {
		w--
	}
	return x, max(w, 0.8)
}

// drawMemory puts each hold's peak in the lowest space that is free for it, so
// that holds which ran together are stacked.
func (p picture) drawMemory(entries []history.Entry) {
	floors, highest := make([]int64, len(entries)), int64(1<<20)
	var running []int // lowest first
	for i, e := range entries {
		running = slices.DeleteFunc(running, func(j int) bool {
			return entries[j].StartedAt.Add(entries[j].Held).Sub(e.StartedAt) <= 2*time.Millisecond
		})
		place := 0
		for ; place < len(running) && floors[running[place]] < floors[i]+e.Peak; place++ {
			floors[i] = floors[running[place]] + entries[running[place]].Peak
		}
		running, highest = slices.Insert(running, place, i), max(highest, floors[i]+e.Peak)
	}
	base, scale := p.bottom+30+memoryHeight, memoryHeight/float64(highest)
	p.label(16, base-memoryHeight/2+4, `font-weight="bold"`, "Peak memory")
	for _, level := range []int64{0, highest / 2, highest} {
		p.rect(left, base-float64(level)*scale, right-left, 1, `fill="#d1d5db"`, "")
		p.label(left-10, base-float64(level)*scale+4, `text-anchor="end"`, text.Size(level))
	}
	for i, e := range entries {
		x, w := p.extent(e)
		p.rect(x, base-float64(floors[i]+e.Peak)*scale, w, float64(e.Peak)*scale, `fill="`+palette[p.lanes[e.Key]]+`"`, p.describe(e))
	}
}

func (p picture) describe(e history.Entry) string {
	return fmt.Sprintf("%s in %s: started %s, waited %s, held %s, peak %s, exit code %s", e.Command, e.Cwd,
		e.StartedAt.In(p.zone).Format(time.DateTime), text.Span(e.Waited), text.Span(e.Held), size(e.Peak), exitCode(e))
}

func (p picture) rect(x, y, w, h float64, attributes, tooltip string) {
	if tooltip != "" {
		tooltip = "<title>" + xmlText(tooltip) + "</title>"
	}
	fmt.Fprintf(p.out, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" %s>%s</rect>`+"\n", x, y, w, h, attributes, tooltip)
}

func (p picture) label(x, y float64, attributes, words string) {
	fmt.Fprintf(p.out, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, xmlText(words))
}

func xmlText(s string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text.Escape(s)))
	return escaped.String()
}
