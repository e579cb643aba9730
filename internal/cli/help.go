package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/report/console"
)

// commonAnnotation marks the flags that --help describes, on a command that has too many for a screen.
const commonAnnotation = "common"

func markCommon(flag *pflag.Flag) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[commonAnnotation] = []string{}
}

func isCommon(flag *pflag.Flag) bool { return flag.Annotations[commonAnnotation] != nil }

func markAllCommon(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		markCommon(flags.Lookup(name))
	}
}

// commonInheritedAnnotation names, with blanks between them, the flags of its group that are common on one command.
const commonInheritedAnnotation = "common inherited"

// helpLength says which flags a help describes.
type helpLength uint8

const (
	fullHelp  helpLength = iota
	shortHelp            // the common flags, if the command has any, and the number of the others
)

// widestHelp is also the width of output that is no terminal.
const widestHelp = 110

// help answers --help within a screen, and `dbdyno help COMMAND` in full.
func (a *app) help(command *cobra.Command, _ []string) {
	flags := newFlags()
	command.LocalFlags().VisitAll(flags.AddFlag)
	command.InheritedFlags().VisitAll(flags.AddFlag)
	markAllCommon(flags, strings.Fields(command.Annotations[commonInheritedAnnotation])...)
	length := fullHelp
	if command.Flags().Changed("help") && command.HasParent() {
		length = shortHelp
	}
	a.printHelp(command, flags, length)
}

// nameOf returns a command's path without the program's name.
func nameOf(command *cobra.Command) string {
	return strings.TrimPrefix(command.CommandPath(), command.Root().Name()+" ")
}

func (a *app) printHelp(command *cobra.Command, flags *pflag.FlagSet, length helpLength) {
	width := a.helpWidth()
	var text strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&text, "\n%s\n%s\n", title, strings.TrimRight(body, "\n"))
		}
	}

	text.WriteString(description(command, width))
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\nUsage: %s COMMAND\n", command.CommandPath())
	} else if command.Runnable() {
		fmt.Fprintf(&text, "\nUsage: %s\n", command.UseLine())
	}
	section("Examples:", command.Example)
	section("Commands:", listCommands(command, width))
	if command.Runnable() || command.HasSubCommands() { // a topic takes no flags
		listed, leftOut := chooseFlags(flags, length)
		section("Flags:", listFlags(listed, width))
		if leftOut > 0 {
			fmt.Fprintf(&text, "\n`dbdyno help %s` has %s.\n", nameOf(command), wording.Count(leftOut, "more flag"))
		}
	}
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\n`%s COMMAND --help` tells more.\n", command.CommandPath())
	}
	_, _ = io.WriteString(a.Stdout, text.String()) // cobra's help has no way to fail
}

func (a *app) helpWidth() int {
	if columns, err := strconv.Atoi(a.Getenv("COLUMNS")); err == nil && columns > 0 {
		return min(columns, widestHelp)
	}
	return min(console.Width(a.Stdout), widestHelp)
}

// description wraps a command's text, but for the lines of a list, which are indented.
func description(command *cobra.Command, width int) string {
	var text strings.Builder
	for line := range strings.Lines(cmp.Or(command.Long, command.Short+".")) {
		line = strings.TrimRight(line, " \n")
		if line == "" || strings.HasPrefix(line, " ") {
			text.WriteString(line + "\n")
		} else {
			text.WriteString(textlayout.Paragraph("", line, width))
		}
	}
	return text.String()
}

func listCommands(parent *cobra.Command, width int) string {
	var list strings.Builder
	for _, command := range parent.Commands() {
		name := command.Name()
		if command.IsAdditionalHelpTopicCommand() {
			name = "help " + name
		} else if !command.IsAvailableCommand() {
			continue
		}
		head := "  " + textlayout.PadRight(name, command.NamePadding()+2) + "  "
		list.WriteString(textlayout.Paragraph(head, command.Short, width))
	}
	return list.String()
}

// chooseFlags returns the flags that a help describes, and how many others there are.
func chooseFlags(flags *pflag.FlagSet, length helpLength) (listed []*pflag.Flag, leftOut int) {
	var all, common []*pflag.Flag
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		all = append(all, flag)
		if isCommon(flag) {
			common = append(common, flag)
		}
	})
	switch {
	case length == fullHelp:
		return all, 0
	case len(common) > 0:
		return common, len(all) - len(common)
	default: // every command has --verbose, so only the first help says so
		return slices.DeleteFunc(all, func(flag *pflag.Flag) bool { return flag.Name == option.Verbose.Name }), 0
	}
}

func listFlags(flags []*pflag.Flag, width int) string {
	var heads, texts []string
	widest := 0
	for _, flag := range flags {
		alone := newFlags()
		alone.AddFlag(flag)
		head, text, _ := strings.Cut(strings.TrimSpace(alone.FlagUsages()), "   ")
		heads = append(heads, head)
		texts = append(texts, text)
		widest = max(widest, len(head))
	}
	var list strings.Builder
	for i, head := range heads {
		list.WriteString(textlayout.Paragraph("  "+textlayout.PadRight(head, widest)+"  ", texts[i], width))
	}
	return list.String()
}

// refuseUnknownTopics makes `dbdyno help WORD` fail as `dbdyno WORD` does.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // which has just been added
	help.Example = "  dbdyno help bench"
	help.Args = func(_ *cobra.Command, args []string) error {
		found, rest, err := root.Find(args)
		if err == nil && len(rest) > 0 && found.HasSubCommands() {
			return found.ValidateArgs(rest)
		}
		return err
	}
}

// giveExamples completes the commands that cobra adds, and gives a group the first example of each of its commands.
func giveExamples(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Example != "" {
			continue
		}
		var examples []string
		for _, sub := range command.Commands() {
			if command.Name() == "completion" {
				sub.Example = fmt.Sprintf("  dbdyno completion %s > dbdyno.%[1]s", sub.Name())
			}
			first, _, _ := strings.Cut(sub.Example, "\n")
			examples = append(examples, first)
		}
		command.Example = strings.Join(examples, "\n")
	}
}
