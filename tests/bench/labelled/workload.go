// Runs workload.c in a goroutine that has pprof labels, so that all the rows time the same work in the same way.
package main

// #cgo CFLAGS: -O2 -D_GNU_SOURCE
// #define main run_workload
// #include "../workload.c"
// #undef main
import "C"

import (
	"context"
	"os"
	"runtime/pprof"
)

func main() {
	var arguments []*C.char

	for _, argument := range os.Args {
		arguments = append(arguments, C.CString(argument))
	}
	pprof.Do(context.Background(), pprof.Labels("region", "north", "tenant", "EXECUTE"), func(context.Context) {
		os.Exit(int(C.run_workload(C.int(len(arguments)), &arguments[0])))
	})
}
