package report

import (
	"fmt"
	"html"
	"strings"
)

// RecordsPerSecond is the unit of the figures that the chart shows.
const RecordsPerSecond = "records/s"

const (
	chartWidth = 860
	barsLeft   = 370
	barsWidth  = 400
	rowHeight  = 22
)

// The chart paints its own background, so that it is legible whatever the colour of the page around it.
const chartStyle = `text{font:13px system-ui,sans-serif;fill:#1f2328}.title{font-size:15px;font-weight:600}` +
	`.paper{fill:#fff}.brock{fill:#2f6fde}.other{fill:#b4bcc6}line{stroke:#1f2328}` +
	`@media(prefers-color-scheme:dark){text{fill:#e6edf3}.paper{fill:#0d1117}.other{fill:#59636e}line{stroke:#e6edf3}}`

// chart draws a panel for each scenario, each on a linear scale from zero: a bar for the median, and a line from the
// lowest sample to the highest.
func chart(scenarios []*Scenario) string {
	var b strings.Builder
	y := 0
	for _, s := range scenarios {
		var rates []*Figure
		top := 1.0
		for _, f := range s.Figures {
			if f.Unit == RecordsPerSecond {
				rates, top = append(rates, f), max(top, f.Max())
			}
		}
		x := func(v float64) float64 { return barsLeft + v/top*barsWidth }
		y += rowHeight + 12
		fmt.Fprintf(&b, `<text class="title" x="16" y="%d">%s</text>`+"\n", y, html.EscapeString(s.Title))
		for _, f := range rates {
			y += rowHeight
			class := "other"
			if strings.HasPrefix(f.Label, "Brock") {
				class = "brock"
			}
			label := html.EscapeString(strings.ReplaceAll(f.Label, "`", ""))
			fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y, label)
			fmt.Fprintf(&b, `<rect class="%s" x="%d" y="%d" width="%.1f" height="16"/>`, class, barsLeft, y-12, x(f.Median())-barsLeft)
			fmt.Fprintf(&b, `<line x1="%.1f" x2="%.1f" y1="%d" y2="%[3]d"/>`, x(f.Min()), x(f.Max()), y-4)
			fmt.Fprintf(&b, `<text x="%.1f" y="%d">%s</text>`+"\n", x(f.Max())+6, y, number(f.Median()))
		}
	}
	y += rowHeight + 12
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" role="img">
<style>%s</style>
<rect class="paper" width="100%%" height="100%%"/>
%s<text x="16" y="%d">Records a second. Bars are medians; lines run from the lowest round to the highest. Each panel has its own scale.</text>
</svg>
`, chartWidth, y+16, chartStyle, b.String(), y)
}
