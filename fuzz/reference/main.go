// Command reference runs upstream Kubernetes' own decoders and validators, as dv's oracle and as
// its speed peer.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"dv/reference/oracle"
)

const usage = `usage: reference COMMAND
  release               print the release's kinds and feature gates as JSON
  serve                 answer batches of cases on standard input
  audit SNAPSHOT        validate every live object and print the findings as JSON Lines
  objects SNAPSHOT      write the live objects of built-in kinds, in each encoding
  manifest FILE         validate one object in YAML or JSON
  encode FILE           write one object as it would be stored
  grow STYLE SNAPSHOT N R OUT
                        write N copies of every live key, each with R revisions. STYLE is plain,
                        encrypted, custom, which copies only custom resources, or secret, for
                        which SNAPSHOT is one stored Secret.`

func main() {
	// The collector's default setting would handicap the peer.
	debug.SetGCPercent(400)
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func run(args []string) error {
	is := func(command string, operands int) bool {
		return len(args) == 1+operands && args[0] == command
	}
	switch {
	case is("release", 0):
		return printRelease()
	case is("serve", 0):
		return oracle.Serve(builtin{})
	case is("audit", 1):
		return audit(args[1])
	case is("objects", 1):
		return writeObjects(args[1])
	case is("manifest", 1):
		return validateManifest(args[1])
	case is("encode", 1):
		return writeEncoded(args[1])
	case is("grow", 5):
		return grow(args[1], args[2], args[3], args[4], args[5])
	}
	return fmt.Errorf("%s", usage)
}
