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

	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/text"
)

// The picture's measures, in pixels.
const (
	width        = 1200
	left         = 300 // of the bars; the lanes' names go before
	right        = 1160
	top          = 64 // of the first lane
	rowHeight    = 20
	memoryHeight = 150
)

// palette has a colour for each lane. The last is for all other commands.
var palette = []string{"#0b69c7", "#d95f02", "#1b9e77", "#8456c9", "#c9367d", "#8c6d1f", "#1498b0", "#5f8f12", "#a33a2a", "#6b7280"}

// A picture is the timeline as it is being drawn.
type picture struct {
	out    io.Writer
	axis   axis
	zone   *time.Location
	lanes  map[int64]*lane // by key
	bottom float64         // of the lanes
}

// SVG draws a lane of waits and holds for each command, and their memory below.
func SVG(out io.Writer, entries []history.Entry) error {
	p := picture{
		out:    out,
		axis:   newAxis(entries),
		zone:   proc.Zone(),
		lanes:  map[int64]*lane{},
		bottom: top,
	}
	lanes := p.chooseLanes(entries)
	// A lane's height depends on its rows, so place every hold before drawing any.
	rows := make([]int, len(entries))
	for i, e := range entries {
		rows[i] = p.lanes[e.Key].place(e)
	}
	for _, l := range lanes {
		l.y = p.bottom
		p.bottom += float64(len(l.rows)*rowHeight + 6)
	}

	height := p.bottom + memoryHeight + 90
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %.0f" font-family="sans-serif" font-size="12" fill="#1f2937">`+"\n", width, height)
	p.rect(0, 0, width, height, `fill="#fff"`, "")
	p.label(16, 26, `font-size="16" font-weight="bold"`, fmt.Sprintf("Holds of the lock: %d", len(entries)))
	if len(entries) > 0 {
		p.label(16, 46, `fill="#6b7280"`, "A pale bar is a wait, a solid one a hold, and a red mark a failure. Idle time is shortened, most at the dashed lines.")
		for _, l := range lanes {
			p.rect(left, l.y, right-left, float64(len(l.rows)*rowHeight+2), `fill="#f5f6f8"`, "")
			p.label(left-10, l.y+15, `text-anchor="end" fill="`+l.colour+`"`, l.name)
		}
		p.drawAxis()
		p.drawHolds(entries, rows)
		p.drawMemory(entries, lanes)
	}
	_, err := fmt.Fprintln(out, "</svg>")
	return err
}

// x returns where a moment lies across the picture.
func (p picture) x(t time.Time) float64 { return left + (right-left)*p.axis.at(t) }

// chooseLanes gives a lane to each of the commands that held the lock longest.
func (p picture) chooseLanes(entries []history.Entry) (lanes []*lane) {
	commands := history.Summarise(entries, nil, history.Present{}, time.Time{}, 0).Commands
	slices.SortStableFunc(commands, func(a, b *history.Total) int { return cmp.Compare(b.Held, a.Held) })
	for i, c := range commands {
		if i < len(palette) {
			name := text.Cut(c.Command, 28) + " · " + text.Cut(filepath.Base(c.MainFolder()), 12)
			lanes = append(lanes, &lane{name: name, colour: palette[i]})
		} else {
			lanes[len(lanes)-1].name = fmt.Sprintf("%d other commands", len(commands)-len(lanes)+1)
		}
		p.lanes[c.Key] = lanes[len(lanes)-1]
	}
	return lanes
}

// drawAxis draws the times under the picture, and a dashed line wherever idle time
// was left out.
func (p picture) drawAxis() {
	const ticks = 6
	base := p.bottom + 30 + memoryHeight
	day := ""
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
			middle := (p.x(p.axis.busy[i-1].to) + p.x(s.from)) / 2
			fmt.Fprintf(p.out, `<path d="M%.1f %dV%.0f" stroke="#9ca3af" stroke-dasharray="3 4"/>`+"\n", middle, top, base)
		}
	}
}

// drawHolds draws each entry's wait and hold. rows has each one's row in its lane.
func (p picture) drawHolds(entries []history.Entry, rows []int) {
	for i, e := range entries {
		l := p.lanes[e.Key]
		arrival := p.x(e.StartedAt.Add(-e.Waited))
		y := l.y + float64(rows[i]*rowHeight)
		x, w := p.extent(e.StartedAt, e.EndedAt())
		if x-arrival >= 0.2 {
			p.rect(arrival, y+8, x-arrival, 7, `fill="`+l.colour+`" opacity=".3"`, p.describe(e))
		}
		p.rect(x, y+4, w, 15, `fill="`+l.colour+`"`, p.describe(e))
		if e.Failed() {
			p.rect(x, y, max(w, 2), 3, `fill="#e11d1d"`, "")
		}
	}
}

// extent returns the left edge and the width of a bar, which is never too thin to see.
func (p picture) extent(from, to time.Time) (x, w float64) {
	return p.x(from), max(p.x(to)-p.x(from), 0.8)
}

// drawMemory draws the peaks of the holds under the lanes, piled up where they overlap.
func (p picture) drawMemory(entries []history.Entry, lanes []*lane) {
	blocks, highest := stack(memoryChanges(entries, p.lanes), lanes)
	highest = max(highest, 2<<20)
	base := p.bottom + 30 + memoryHeight
	scale := memoryHeight / float64(highest)
	p.label(16, base-memoryHeight/2+4, `font-weight="bold"`, "Peak memory")
	for _, level := range []int64{0, highest / 2, highest} {
		p.rect(left, base-float64(level)*scale, right-left, 1, `fill="#d1d5db"`, "")
		p.label(left-10, base-float64(level)*scale+4, `text-anchor="end"`, text.Size(level))
	}
	for _, b := range blocks {
		x, w := p.extent(b.from, b.to)
		y := base - float64(b.floor+b.bytes)*scale
		h := max(float64(b.bytes)*scale-0.7, 0) // with a gap to the block below
		p.rect(x, y, w, h, `fill="`+b.lane.colour+`"`, b.lane.name+": "+text.Size(b.bytes))
	}
}

func (p picture) describe(e history.Entry) string {
	return fmt.Sprintf("%s in %s: started %s, waited %s, held %s, peak %s, exit code %s", e.Command, e.Cwd,
		e.StartedAt.In(p.zone).Format(time.DateTime), text.Span(e.Waited), text.Span(e.Held), size(e.Peak), exitCode(e))
}

// rect draws a rectangle. It escapes the tooltip, and writes attributes as they are.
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
