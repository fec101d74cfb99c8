// Command reference runs upstream Kubernetes' own decoders and validators, as dv's oracle and as
// its speed peer.
package main

import "dv/reference/oracle"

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
	oracle.Main(usage, oracle.Commands{
		"release":  {Run: func([]string) error { return printRelease() }},
		"serve":    {Run: func([]string) error { return oracle.Serve(builtin{}) }},
		"audit":    {Operands: 1, Run: func(a []string) error { return audit(a[0]) }},
		"objects":  {Operands: 1, Run: func(a []string) error { return writeObjects(a[0]) }},
		"manifest": {Operands: 1, Run: func(a []string) error { return validateManifest(a[0]) }},
		"encode":   {Operands: 1, Run: func(a []string) error { return writeEncoded(a[0]) }},
		"grow":     {Operands: 5, Run: func(a []string) error { return grow(a[0], a[1], a[2], a[3], a[4]) }},
	})
}
