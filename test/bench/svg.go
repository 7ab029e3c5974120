package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The layout, in pixels.
const (
	canvasWidth  = 900
	leftMargin   = 40
	rightMargin  = 20
	legendHeight = 24
	legendPitch  = 160
	titleHeight  = 40
	axisHeight   = 45
)

// canvas stacks panels under a legend.
type canvas struct {
	body   strings.Builder
	height float64 // Of the panels so far.
}

// panel is a chart whose axes begin at zero.
type panel struct {
	*canvas
	bottom, height float64
	maxX, maxY     float64
}

type point struct{ x, y float64 }

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(&c.body, format+"\n", args...) }

func (c *canvas) text(x, y float64, attributes, text string) {
	c.add(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(text))
}

func (c *canvas) legend(place int, name, colour string) {
	x := float64(leftMargin + place*legendPitch)
	c.add(`<rect x="%.0f" y="12" width="22" height="8" fill="%s"/>`, x, colour)
	c.text(x+28, 20, `text-anchor="start"`, name)
}

func (c *canvas) panel(title string, height, maxX, maxY float64) panel {
	c.height += titleHeight + height
	step := tickStep(maxY, height/35)
	p := panel{canvas: c, bottom: legendHeight + c.height, height: height, maxX: maxX, maxY: math.Ceil(maxY/step) * step}
	c.text(leftMargin, p.bottom-height-12, `font-weight="bold"`, title)
	for i := 0.0; i*step < p.maxY+step/2; i++ {
		y := p.place(point{0, i * step}).y
		c.add(`<path d="M%d %.1fH%d" stroke="#e8e8e8"/>`, leftMargin, y, canvasWidth-rightMargin)
		c.text(leftMargin-8, y+4, `text-anchor="end"`, fmt.Sprintf("%.4g", i*step))
	}
	return p
}

// tickStep returns the least of 1, 2, 5, 10 and so on that covers span in the given number of steps.
func tickStep(span, steps float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(span/steps)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*decade*steps >= span {
			return factor * decade
		}
	}
	return 10 * decade
}

func (p panel) place(at point) point {
	return point{leftMargin + at.x/p.maxX*(canvasWidth-leftMargin-rightMargin), p.bottom - at.y/p.maxY*p.height}
}

func (p panel) coordinates(points []point) string {
	return strings.Join(slices.Compact(each(points, func(at point) string {
		at = p.place(at)
		return fmt.Sprintf("%.1f,%.1f", at.x, at.y)
	})), " ")
}

func (p panel) line(points []point, colour string) {
	p.add(`<polyline points="%s" fill="none" stroke="%s" stroke-width="1.8" stroke-linejoin="round"/>`, p.coordinates(points), colour)
}

func (p panel) area(points []point, colour string) {
	p.add(`<polygon points="%s" fill="%s"/>`, p.coordinates(slices.Concat([]point{{0, 0}}, points, []point{{p.maxX, 0}})), colour)
}

func (p panel) timeAxis() {
	for x, step := 0.0, tickStep(p.maxX, 10); x <= p.maxX; x += step {
		p.text(p.place(point{x, 0}).x, p.bottom+18, `text-anchor="middle"`, fmt.Sprintf("%g", x))
	}
	p.text(canvasWidth/2, p.bottom+36, `text-anchor="middle"`, "seconds")
}

// svg has a background of its own, so that it reads on a dark page too.
func (c *canvas) svg(title string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%.0[2]f" viewBox="0 0 %[1]d %.0[2]f" font-family="sans-serif" font-size="13" fill="#222">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%[4]s</svg>
`, canvasWidth, legendHeight+c.height+axisHeight, html.EscapeString(title), &c.body)
}
