package check

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const placeholderPattern = `\{\{\s*buildID\s*\}\}`

var (
	placeholder = regexp.MustCompile(placeholderPattern)
	// queryPart matches a comment, a string with the operator for a regular expression before it if any, or a bare placeholder.
	queryPart = regexp.MustCompile(`#.*|([=!]~\s*)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`|" + placeholderPattern + `)`)
)

// fillURL escapes a build ID for both a path and a query.
func fillURL(text, buildID string) string {
	return placeholder.ReplaceAllLiteralString(text, strings.ReplaceAll(url.QueryEscape(buildID), "+", "%20"))
}

// fillQuery puts a build ID into PromQL as text, whether or not its placeholder is in quotes.
func fillQuery(query, buildID string) string {
	return queryPart.ReplaceAllStringFunc(query, func(part string) string {
		match := queryPart.FindStringSubmatch(part)
		operator, operand, text := match[1], match[2], buildID
		if operator != "" {
			text = regexp.QuoteMeta(text)
		}
		switch {
		case !placeholder.MatchString(operand):
			return part
		case operand[0] == '{':
			return operator + strconv.Quote(text)
		case operand[0] == '`':
			return operator + strconv.Quote(placeholder.ReplaceAllLiteralString(strings.Trim(operand, "`"), text))
		}
		quoted := strconv.Quote(text)
		escaped := strings.NewReplacer(`\\`, `\\`, `\"`, `\x22`, `'`, `\x27`).Replace(quoted[1 : len(quoted)-1])
		return operator + placeholder.ReplaceAllLiteralString(operand, escaped)
	})
}
