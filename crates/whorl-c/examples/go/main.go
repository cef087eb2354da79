// Runs a circuit under encryption, through cgo. Usage: go run . CIRCUIT VALUE...
package main

// #cgo CFLAGS: -I${SRCDIR}/../../include
// #cgo LDFLAGS: -lwhorl_c
// #include <stdlib.h>
// #include "whorl.h"
import "C"

import (
	"errors"
	"fmt"
	"log"
	"os"
	"unsafe"
)

// check turns the library's error into Go's. An error is a value, so goroutines may change threads freely.
func check(failure *C.WhorlError) error {
	if failure == nil {
		return nil
	}
	defer C.whorl_error_free(failure)
	return errors.New(C.GoString(C.whorl_error_message(failure)))
}

// Machine holds a circuit with its keys. Many goroutines may call Run at once.
type Machine struct {
	circuit *C.WhorlCircuit
	secret  *C.WhorlSecretKey
	server  *C.WhorlServerKey
	program *C.WhorlProgram
}

// Open reads a circuit, makes keys, and plans the circuit for them.
func Open(path string) (*Machine, error) {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))

	m := &Machine{}
	err := check(C.whorl_circuit_load(cPath, &m.circuit))
	if err == nil {
		err = check(C.whorl_secret_key_new(nil, nil, &m.secret))
	}
	if err == nil {
		err = check(C.whorl_server_key_new(m.secret, nil, &m.server))
	}
	if err == nil {
		err = check(C.whorl_compile(m.circuit, m.server, nil, &m.program))
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close frees the circuit and the keys, and wipes the secret one.
func (m *Machine) Close() {
	C.whorl_program_free(m.program)
	C.whorl_server_key_free(m.server)
	C.whorl_secret_key_free(m.secret)
	C.whorl_circuit_free(m.circuit)
	*m = Machine{}
}

// Run encrypts one value for each input, runs the circuit, and gives "name = value" for each output.
func (m *Machine) Run(values ...string) ([]string, error) {
	given := make([]C.WhorlInput, len(values))
	for i, value := range values {
		given[i].value = C.CString(value)
		defer C.free(unsafe.Pointer(given[i].value))
	}
	var inputs, outputs *C.WhorlCiphertexts
	err := check(C.whorl_encrypt(m.secret, m.circuit, unsafe.SliceData(given), C.size_t(len(given)), &inputs))
	if err != nil {
		return nil, err
	}
	defer C.whorl_ciphertexts_free(inputs)

	if err := check(C.whorl_run(m.server, m.program, &inputs, 1, nil, &outputs)); err != nil {
		return nil, err
	}
	defer C.whorl_ciphertexts_free(outputs)

	var count C.size_t
	ports := C.whorl_ciphertexts_ports(outputs, &count)
	var lines []string
	for _, port := range unsafe.Slice(ports, count) {
		var value *C.WhorlBuffer
		if err := check(C.whorl_decrypt(m.secret, outputs, port.name, &value)); err != nil {
			return nil, err
		}
		lines = append(lines, C.GoString(port.name)+" = "+C.GoString(C.whorl_buffer_text(value)))
		C.whorl_buffer_free(value)
	}
	return lines, nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: go run . CIRCUIT VALUE...")
	}
	machine, err := Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer machine.Close()
	lines, err := machine.Run(os.Args[2:]...)
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range lines {
		fmt.Println(line)
	}
}
