package knob

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

const schemataFile = topology.ResctrlDirectory + "/schemata"

// readMasks returns the masks of resctrl's default group, which holds every task that is in no other.
func readMasks(root kernel.Root) map[Key]string {
	masks := map[Key]string{}
	for line := range strings.Lines(root.Text(schemataFile)) {
		resource, domains, _ := strings.Cut(strings.TrimSpace(line), ":")
		if resource != "L3" && resource != "L3CODE" && resource != "L3DATA" {
			continue
		}
		for domain := range strings.SplitSeq(domains, ";") {
			id, text, _ := strings.Cut(domain, "=")
			if mask, err := strconv.ParseUint(strings.TrimSpace(text), 16, 64); err == nil {
				masks[CacheMask.Key(resource, id)] = fmt.Sprintf("%#x", mask)
			}
		}
	}
	return masks
}

// schemata returns the text of the file that has some masks, with a line for each resource.
func schemata(masks map[Key]string) string {
	domains := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(masks)) {
		args := strings.TrimPrefix(string(key), string(CacheMask)+":")
		resource, id, _ := strings.Cut(args, ":")
		domains[resource] = append(domains[resource], id+"="+strings.TrimPrefix(masks[key], "0x"))
	}
	var lines []string
	for _, resource := range slices.Sorted(maps.Keys(domains)) {
		lines = append(lines, resource+":"+strings.Join(domains[resource], ";"))
	}
	return strings.Join(lines, "\n")
}

func cacheMasks(root kernel.Root) []Key { return slices.Sorted(maps.Keys(readMasks(root))) }

func cacheMask(root kernel.Root, args []string) access {
	key := CacheMask.Key(args...)
	return access{
		holds: Mount.Key("resctrl"),
		read: func() (string, error) {
			if mask, ok := readMasks(root)[key]; ok {
				return mask, nil
			}
			return "", fs.ErrNotExist
		},
		write: func(value string) error {
			masks := readMasks(root)
			masks[key] = value
			if err := root.Write(schemataFile, schemata(masks)); err != nil {
				reason := root.Text(topology.ResctrlDirectory + "/info/last_cmd_status")
				// The error is not wrapped, since Set would then keep nothing but its errno.
				return fmt.Errorf("resctrl refuses it: %s (%s)", reason, err.Error())
			}
			return nil
		},
	}
}
