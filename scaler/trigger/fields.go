package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// field reads and writes one value of a Trigger as text.
type field struct {
	parse  func(string) error
	format func() string
}

// text keeps a copy, as list does: a part of a long value would keep all of it in memory.
func text(p *string, check func(string) error) field {
	return field{
		parse:  func(s string) error { *p = strings.Clone(s); return check(s) },
		format: func() string { return *p },
	}
}

// target notes that a value was given which Neaptide would otherwise adapt. It has no text while it is not set.
func target(t *Trigger, which policy.Target, f field) field {
	return field{
		parse: func(s string) error {
			err := f.parse(s)
			if !t.IsSet(which) {
				t.Given |= which
			}
			return err
		},
		format: func() string {
			if !t.IsSet(which) {
				return ""
			}
			return f.format()
		},
	}
}

// secret never shows its value, not even in an error.
func secret(p *temporal.Secret) field {
	return field{
		parse: func(s string) error {
			if *p = temporal.Secret(strings.Clone(s)); len(s) > maxSecretBytes || strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
				return fmt.Errorf("its variable must hold one line of at most %d printable ASCII characters", maxSecretBytes)
			}
			return nil
		},
		format: func() string { return p.String() },
	}
}

const maxSecretBytes = 8 << 10

// step reads "2/1m", or "2" for the same.
func step(p *policy.Step) field {
	return field{
		parse: func(s string) error {
			pods, period, _ := strings.Cut(s, "/")
			err := errors.Join(number(&p.Pods, 1, maxPods).parse(strings.TrimSpace(pods)), duration(&p.Period).parse(cmp.Or(period, "1m")))
			if err != nil || p.Period == 0 {
				return fmt.Errorf("%.100q is not a number of pods and a period, such as 2/1m", s)
			}
			return nil
		},
		format: func() string { return fmt.Sprintf("%d/%s", p.Pods, p.Period) },
	}
}

func number[N int32 | int64](p *N, least, most int64) field {
	return field{
		parse: func(s string) error {
			// Templates write whole numbers as 5.0 or 1e+06.
			f, err := strconv.ParseFloat(s, 64)
			if err != nil || f != float64(int64(f)) || f < float64(least) || f > float64(most) {
				return fmt.Errorf("%.100q is not a whole number from %d to %d", s, least, most)
			}
			*p = N(f)
			return nil
		},
		format: func() string { return strconv.FormatInt(int64(*p), 10) },
	}
}

func percent(p *int64) field {
	f := number(p, 1, 100)
	parse := f.parse
	f.parse = func(s string) error { return parse(strings.TrimSpace(strings.TrimSuffix(s, "%"))) }
	return f
}

func duration(p *time.Duration) field {
	return field{
		parse: func(s string) (err error) {
			*p, err = time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
			if err != nil || *p < 0 {
				return fmt.Errorf("%.100q is not a duration with a unit, such as 30s or 5m", s)
			}
			return nil
		},
		format: func() string { return p.String() },
	}
}

func boolean(p *bool) field {
	return field{
		parse: func(s string) (err error) {
			if *p, err = strconv.ParseBool(strings.ToLower(s)); err != nil {
				return fmt.Errorf("%.100q is not true or false", s)
			}
			return nil
		},
		format: func() string { return strconv.FormatBool(*p) },
	}
}

func targetMode(p *policy.TargetMode) field {
	return field{
		parse: func(s string) error {
			switch mode := policy.TargetMode(strings.ToLower(s)); mode {
			case policy.TargetAuto, policy.TargetAlways, policy.TargetNever:
				*p = policy.TargetMode(strings.Clone(string(mode)))
			case "true":
				*p = policy.TargetAlways
			case "false":
				*p = policy.TargetNever
			default:
				return fmt.Errorf("%.100q is not auto, always or never", s)
			}
			return nil
		},
		format: func() string { return string(*p) },
	}
}

func queueTypes(p *[]temporal.QueueType) field {
	f := list(p)
	parse := f.parse
	f.parse = func(s string) error {
		if err := parse(strings.ToLower(s)); err != nil {
			return err
		}
		for _, t := range *p {
			if t != temporal.Workflow && t != temporal.Activity && t != temporal.Nexus {
				return fmt.Errorf("%.100q is not workflow, activity or nexus", t)
			}
		}
		return nil
	}
	return f
}

// cutItem returns the first item of a list, in which a backslash escapes a comma or another backslash.
func cutItem(list string) (item, rest string) {
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '\\':
			i++
		case ',':
			return list[:i], list[i+1:]
		}
	}
	return list, ""
}

var (
	escapeItem   = strings.NewReplacer(`\`, `\\`, `,`, `\,`)
	unescapeItem = strings.NewReplacer(`\\`, `\`, `\,`, `,`)
)

func list[S ~string](p *[]S) field {
	return field{
		parse: func(s string) error {
			*p = nil
			for count := 0; s != ""; {
				var item string
				item, s = cutItem(s)
				if item = strings.TrimSpace(item); item == "" {
					continue
				}
				if count++; count > temporal.MaxQueuesPerVersion {
					return fmt.Errorf("name at most %d, as Temporal allows a version no more task queues", temporal.MaxQueuesPerVersion)
				}
				item = strings.Clone(unescapeItem.Replace(item))
				if err := checkName(item); err != nil {
					return err
				}
				if !slices.Contains(*p, S(item)) {
					*p = append(*p, S(item))
				}
			}
			return nil
		},
		format: func() string {
			items := make([]string, len(*p))
			for i, item := range *p {
				items[i] = escapeItem.Replace(string(item))
			}
			return strings.Join(items, ",")
		},
	}
}

func checkName(s string) error {
	if len(s) > 1000 || !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
		return errors.New("a name must be one line of at most 1000 bytes; separate the items of a list with commas")
	}
	return nil
}

func checkVersionPart(s string) error {
	if len(s) > 480 || strings.HasPrefix(s, "__") {
		return errors.New(`use at most 480 bytes, and no leading "__": Temporal allows no others`)
	}
	return checkName(s)
}

func checkDeploymentName(s string) error {
	if strings.ContainsAny(s, ".:") {
		return fmt.Errorf(`%.100q holds "." or ":", which Temporal does not allow; give the name without the build ID`, s)
	}
	return checkVersionPart(s)
}

var (
	hostName   = regexp.MustCompile(`^[A-Za-z0-9_.:-]+$`)
	objectName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)
)

// maxEndpointBytes is the longest name in DNS, and a port.
const maxEndpointBytes = 253 + len(":65535")

func checkEndpoint(s string) error {
	host, port, err := net.SplitHostPort(s)
	if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || len(s) > maxEndpointBytes || !hostName.MatchString(host) {
		return fmt.Errorf("%.100q is not a host:port, such as temporal-frontend.temporal:7233", s)
	}
	return nil
}

func checkConnection(s string) error {
	if !objectName.MatchString(s) {
		return fmt.Errorf("%.100q is not the name of a WorkerConnection in the ScaledObject's own namespace", s)
	}
	return nil
}
