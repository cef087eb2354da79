// A client and a server that share nothing but bytes. Usage: add examples/add8.blif 200 99

#include <stdio.h>
#include <stdlib.h>

#include "whorl.h"

static void check(WhorlError *error) {
  if (error) {
    fprintf(stderr, "error: %s\n", whorl_error_message(error));
    whorl_error_free(error);
    exit(1);
  }
}

// The server has the circuit and the server key, and can read neither the inputs nor the sum.
static WhorlBuffer *serve(const WhorlCircuit *circuit, const WhorlBuffer *key_bytes, const WhorlBuffer *request) {
  WhorlServerKey *key;
  WhorlProgram *program;
  WhorlCiphertexts *inputs, *outputs;
  WhorlBuffer *reply;

  check(whorl_server_key_from_bytes(whorl_buffer_data(key_bytes), whorl_buffer_size(key_bytes), &key));
  check(whorl_ciphertexts_from_bytes(whorl_buffer_data(request), whorl_buffer_size(request), &inputs));
  check(whorl_compile(circuit, key, NULL, &program));
  check(whorl_run(key, program, (const WhorlCiphertexts *[]){inputs}, 1, NULL, &outputs));
  check(whorl_ciphertexts_to_bytes(outputs, &reply));

  whorl_ciphertexts_free(outputs);
  whorl_ciphertexts_free(inputs);
  whorl_program_free(program);
  whorl_server_key_free(key);
  return reply;
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: add CIRCUIT A B\n");
    return 2;
  }
  WhorlCircuit *circuit;
  WhorlSecretKey *secret;
  WhorlServerKey *server;
  WhorlCiphertexts *inputs, *outputs;
  WhorlBuffer *key_bytes, *request, *sum;

  check(whorl_circuit_load(argv[1], &circuit));
  check(whorl_secret_key_new(NULL, NULL, &secret));
  check(whorl_server_key_new(secret, NULL, &server));
  check(whorl_server_key_to_bytes(server, &key_bytes));
  check(whorl_encrypt(secret, circuit, (WhorlInput[]){{"a", argv[2]}, {"b", argv[3]}}, 2, &inputs));
  check(whorl_ciphertexts_to_bytes(inputs, &request));

  WhorlBuffer *reply = serve(circuit, key_bytes, request);

  check(whorl_ciphertexts_from_bytes(whorl_buffer_data(reply), whorl_buffer_size(reply), &outputs));
  check(whorl_decrypt(secret, outputs, NULL, &sum));
  printf("%s + %s = %s\n", argv[2], argv[3], whorl_buffer_text(sum));

  whorl_buffer_free(sum);
  whorl_buffer_free(reply);
  whorl_buffer_free(request);
  whorl_buffer_free(key_bytes);
  whorl_ciphertexts_free(outputs);
  whorl_ciphertexts_free(inputs);
  whorl_server_key_free(server);
  whorl_secret_key_free(secret);
  whorl_circuit_free(circuit);
  return 0;
}
