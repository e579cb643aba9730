package rig

import (
	"errors"
	"strconv"
	"strings"
)

// Counts is a flag that takes numbers with commas between them.
type Counts []int

func (c *Counts) String() string {
	var words []string
	for _, count := range *c {
		words = append(words, strconv.Itoa(count))
	}
	return strings.Join(words, ",")
}

// Set replaces the numbers.
func (c *Counts) Set(text string) error {
	*c = nil
	for word := range strings.SplitSeq(text, ",") {
		count, err := strconv.Atoi(word)
		if err != nil || count < 1 {
			return errors.New("give numbers above 0, with commas between them")
		}
		*c = append(*c, count)
	}
	return nil
}
