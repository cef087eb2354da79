package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestGoroutinesShareOneKey(t *testing.T) {
	machine, err := Open("../../../../examples/add8.blif")
	if err != nil {
		t.Fatal(err)
	}
	defer machine.Close()

	var group sync.WaitGroup
	for _, a := range []int{0, 1, 200, 255} {
		group.Add(1)
		go func(a int) {
			defer group.Done()
			lines, err := machine.Run(fmt.Sprint(a), "99")
			if want := fmt.Sprint("sum = ", a+99); err != nil || lines[0] != want {
				t.Errorf("got %v and %v, and want %q", lines, err, want)
			}
		}(a)
	}
	group.Wait()

	if _, err := machine.Run("256", "1"); err == nil || !strings.Contains(err.Error(), "256 does not fit u8") {
		t.Errorf("a value out of range gave %v", err)
	}
}

func TestAMissingFileIsNamed(t *testing.T) {
	if _, err := Open("missing.blif"); err == nil || !strings.Contains(err.Error(), "missing.blif") {
		t.Errorf("got %v", err)
	}
}
