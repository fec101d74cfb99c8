package oracle

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
)

// Commands are a program's subcommands, by name.
type Commands map[string]struct {
	Operands int
	Run      func(operands []string) error
}

// Main runs the command that the arguments name, or prints the usage.
func Main(usage string, commands Commands) {
	// The collector's default setting would handicap the peer.
	debug.SetGCPercent(400)
	err := errors.New(usage)
	if args := os.Args[1:]; len(args) > 0 {
		if command, ok := commands[args[0]]; ok && len(args) == 1+command.Operands {
			err = command.Run(args[1:])
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}
