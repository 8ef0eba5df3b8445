package process

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

// maxCommandBytes bounds a command and its environment once expanded, as Linux does.
// A few lines of variables that each repeat the last could otherwise fill the memory.
const maxCommandBytes = 2 << 20

// command is what one container runs.
type command struct {
	argv []string
	env  map[string]string
	dir  string
	// ownPath says that the container sets PATH.
	ownPath bool
}

// setting is all that goes into the commands of one Pod.
type setting struct {
	template        *manifest.PodTemplate
	stamp           jobctl.Stamp
	name, namespace string
	jobName, jobUID string
	node            string
	hostEnv         []string
}

// passedOn picks the host's variables that Pods get. The others may hold secrets.
func passedOn(environ []string) []string {
	return slices.DeleteFunc(environ, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains([]string{
			"PATH", "HOME", "TMPDIR", "LANG", "LANGUAGE", "LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION",
			"LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
		}, name)
	})
}

// command works out a container's command as a kubelet does. The error is a
// jobctl.FieldError with a path inside the container.
func (s *setting) command(c *manifest.Container) (command, error) {
	x := expander{values: map[string]string{}, room: maxCommandBytes}
	for i, v := range c.Env {
		if v.ValueFrom == nil {
			x.values[v.Name] = x.expand(v.Value, "env[%d].value", i)
		} else {
			value, _ := s.field(v.ValueFrom.FieldRef.FieldPath)
			x.values[v.Name] = x.spend(value, "env[%d].valueFrom", i)
		}
	}
	for name, value := range s.stamp.Env {
		if _, own := x.values[name]; !own {
			x.values[name] = value
		}
	}
	cmd := command{dir: c.WorkingDir, env: map[string]string{
		"PATH":     "/usr/local/bin:/usr/bin:/bin",
		"HOSTNAME": cmp.Or(s.stamp.Hostname, s.template.Spec.Hostname, s.name),
	}}
	for i, word := range c.Command {
		cmd.argv = append(cmd.argv, x.expand(word, "command[%d]", i))
	}
	for i, word := range c.Args {
		cmd.argv = append(cmd.argv, x.expand(word, "args[%d]", i))
	}
	// The host's variables stand in for an image's, which $(VAR) does not see.
	for _, variable := range s.hostEnv {
		name, value, _ := strings.Cut(variable, "=")
		cmd.env[name] = value
	}
	maps.Copy(cmd.env, x.values)
	_, cmd.ownPath = x.values["PATH"]
	return cmd, x.err
}

// field gives a value of the downward API.
func (s *setting) field(path string) (value string, known bool) {
	if key, ok := subscript(path, "metadata.labels"); ok {
		return cmp.Or(s.stamp.Labels[key], s.template.Metadata.Labels[key]), true
	}
	if key, ok := subscript(path, "metadata.annotations"); ok {
		return cmp.Or(s.stamp.Annotations[key], s.template.Metadata.Annotations[key]), true
	}
	switch path {
	case "metadata.name":
		return s.name, true
	case "metadata.namespace":
		return cmp.Or(s.namespace, "default"), true
	case "metadata.uid":
		h := sha256.Sum256([]byte(podKey(s.jobUID, s.name)))
		return fmt.Sprintf("%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16]), true
	case "spec.nodeName":
		return s.node, true
	case "spec.serviceAccountName":
		return cmp.Or(s.template.Spec.ServiceAccountName, s.template.Spec.ServiceAccount, "default"), true
	case "status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs":
		return "127.0.0.1", true
	}
	return "", false
}

func subscript(path, of string) (key string, ok bool) {
	key, ok = strings.CutPrefix(path, of+"['")
	if !ok {
		return "", false
	}
	return strings.CutSuffix(key, "']")
}

// expander fills in $(VAR), and keeps the first fault.
type expander struct {
	values map[string]string
	room   int
	err    error
}

// expand replaces $(VAR) where VAR is known, and $$ with $. All else stays as it is.
func (x *expander) expand(text, field string, i int) string {
	var out strings.Builder
	afterLastParen := len(text) - strings.LastIndexByte(text, ')') - 1
	for out.Len() <= x.room {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			break
		}
		if strings.HasPrefix(rest, "(") && len(rest) > afterLastParen {
			name, after, _ := strings.Cut(rest[1:], ")")
			value, known := x.values[name]
			if !known {
				value = "$(" + name + ")"
			}
			out.WriteString(value)
			text = after
		} else {
			out.WriteByte('$')
			text = strings.TrimPrefix(rest, "$")
		}
	}
	return x.spend(out.String(), field, i)
}

// spend counts a value against the room that is left.
func (x *expander) spend(value, field string, i int) string {
	x.room -= len(value)
	switch {
	case x.err != nil:
	case x.room < 0:
		x.err = jobctl.FieldError{Path: fmt.Sprintf(field, i), Detail: fmt.Sprintf("takes the command and its environment past %d MiB", maxCommandBytes>>20)}
	case strings.ContainsRune(value, 0):
		x.err = jobctl.FieldError{Path: fmt.Sprintf(field, i), Detail: "holds a NUL character, which no process can be given"}
	}
	return value
}
