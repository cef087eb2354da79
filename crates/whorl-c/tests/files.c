// C's part in js/tests/files.test.js. Each step is a process of its own, whose end frees its handles.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "whorl.h"

static void check(WhorlError *error) {
  if (error) {
    fprintf(stderr, "error: %s\n", whorl_error_message(error));
    exit(1);
  }
}

int main(int argc, char **argv) {
  WhorlSecretKey *secret;
  WhorlPublicKey *public_key;
  WhorlServerKey *server;
  WhorlCircuit *circuit;
  WhorlProgram *program;
  WhorlCiphertexts *a, *b, *sum;
  WhorlBuffer *value;

  if (argc == 2 && !strcmp(argv[1], "keygen")) {
    check(whorl_secret_key_new(NULL, NULL, &secret));
    check(whorl_public_key_new(secret, &public_key));
    check(whorl_server_key_new(secret, NULL, &server));
    check(whorl_secret_key_save(secret, "secret.key", NULL));
    check(whorl_public_key_save(public_key, "public.key"));
    check(whorl_server_key_save(server, "server.key"));
  } else if (argc == 5 && !strcmp(argv[1], "encrypt")) {
    check(whorl_circuit_load(argv[2], &circuit));
    check(whorl_secret_key_load("secret.key", NULL, &secret));
    check(whorl_public_key_load("public.key", &public_key));
    check(whorl_encrypt(secret, circuit, &(WhorlInput){"a", argv[3]}, 1, &a));
    check(whorl_encrypt_public(public_key, circuit, &(WhorlInput){"b", argv[4]}, 1, &b));
    check(whorl_ciphertexts_save(a, "a.ct"));
    check(whorl_ciphertexts_save(b, "b.ct"));
  } else if (argc == 3 && !strcmp(argv[1], "run")) {
    check(whorl_circuit_load(argv[2], &circuit));
    check(whorl_server_key_load("server.key", &server));
    check(whorl_ciphertexts_load("a.ct", &a));
    check(whorl_ciphertexts_load("b.ct", &b));
    check(whorl_compile(circuit, server, NULL, &program));
    check(whorl_run(server, program, (const WhorlCiphertexts *[]){a, b}, 2, NULL, &sum));
    check(whorl_ciphertexts_save(sum, "sum.ct"));
  } else if (argc == 2 && !strcmp(argv[1], "decrypt")) {
    check(whorl_secret_key_load("secret.key", NULL, &secret));
    check(whorl_ciphertexts_load("sum.ct", &sum));
    check(whorl_decrypt(secret, sum, "sum", &value));
    puts(whorl_buffer_text(value));
  } else {
    fprintf(stderr, "usage: files keygen | encrypt CIRCUIT A B | run CIRCUIT | decrypt\n");
    return 2;
  }
  return 0;
}
