package store

import (
	"strings"

	"github.com/jobplan/jobplan/examples/drive"
)

// A record of the loop's is three values of a section, under its UID.
const (
	keyPrefix        = "key/"
	definitionPrefix = "definition/"
	statusPrefix     = "standing/"
)

// Records picks the loop's records from all that a section holds.
func Records(values map[string][]byte) (records []drive.Record) {
	for name, definition := range values {
		if uid, ok := strings.CutPrefix(name, definitionPrefix); ok {
			records = append(records, drive.Record{UID: uid, Key: string(values[keyPrefix+uid]), Definition: definition, Status: values[statusPrefix+uid]})
		}
	}
	return records
}

// Changes returns what to write to a section to commit the records.
func Changes(records []drive.Record) map[string][]byte {
	changes := map[string][]byte{}
	for _, r := range records {
		changes[statusPrefix+r.UID] = r.Status
		if r.Removed {
			changes[keyPrefix+r.UID], changes[definitionPrefix+r.UID], changes[statusPrefix+r.UID] = nil, nil, nil
		} else if r.Definition != nil {
			changes[keyPrefix+r.UID], changes[definitionPrefix+r.UID] = []byte(r.Key), r.Definition
		}
	}
	return changes
}
