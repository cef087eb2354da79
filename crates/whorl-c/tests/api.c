// The library as a careless caller meets it. Usage: api examples/add8.blif, in an empty directory.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "whorl.h"

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define SUCCEEDS(call) ends_as(call, WHORL_ERROR_KIND_NONE, "", __LINE__)
#define FAILS(call, kind, words) ends_as(call, WHORL_ERROR_KIND_##kind, words, __LINE__)

static void expect(bool holds, const char *what, int line) {
  if (!holds) {
    fprintf(stderr, "api.c:%d: %s\n", line, what);
    exit(1);
  }
}

static void ends_as(WhorlError *error, WhorlErrorKind kind, const char *words, int line) {
  const char *message = whorl_error_message(error);
  expect(whorl_error_kind(error) == kind && strstr(message, words), error ? message : "it succeeded", line);
  whorl_error_free(error);
}

static WhorlOptions *options;
static WhorlCircuit *adder;
static WhorlSecretKey *secret;
static WhorlServerKey *server;
static WhorlProgram *program;

static bool decrypts_to(const WhorlSecretKey *key, const WhorlCiphertexts *set, const char *name, const char *text) {
  WhorlBuffer *value;
  SUCCEEDS(whorl_decrypt(key, set, name, &value));
  bool is_equal = !strcmp(whorl_buffer_text(value), text) && whorl_buffer_size(value) == strlen(text);
  whorl_buffer_free(value);
  return is_equal;
}

static void ports_are_listed(void) {
  size_t count;
  const WhorlPort *ports = whorl_circuit_inputs(adder, &count);
  EXPECT(count == 2 && !strcmp(ports[1].name, "b") && !strcmp(ports[1].type_name, "u8") && ports[1].needs_value);
  ports = whorl_circuit_outputs(adder, &count);
  EXPECT(count == 1 && !strcmp(ports[0].type_name, "u9"));
  EXPECT(!whorl_circuit_inputs(NULL, &count) && count == 0);
}

static void two_people_supply_one_run(void) {
  WhorlPublicKey *public_key;
  WhorlCiphertexts *a, *b, *sum;
  SUCCEEDS(whorl_public_key_new(secret, &public_key));
  SUCCEEDS(whorl_encrypt(secret, adder, &(WhorlInput){"a", "0xff"}, 1, &a));
  SUCCEEDS(whorl_encrypt_public(public_key, adder, &(WhorlInput){"b", "45"}, 1, &b));
  FAILS(whorl_run(server, program, (const WhorlCiphertexts *[]){a}, 1, options, &sum), VALUE, "b: u8");
  FAILS(whorl_run(server, program, (const WhorlCiphertexts *[]){a, NULL}, 2, options, &sum), ARGUMENT, "NULL");
  SUCCEEDS(whorl_run(server, program, (const WhorlCiphertexts *[]){b, a}, 2, options, &sum));
  EXPECT(decrypts_to(secret, sum, "sum", "300"));

  WhorlBuffer *value;
  WhorlSecretKey *stranger;
  SUCCEEDS(whorl_secret_key_new("toy", options, &stranger));
  FAILS(whorl_decrypt(stranger, sum, NULL, &value), KEY_MISMATCH, "key");
  FAILS(whorl_decrypt(secret, sum, "total", &value), VALUE, "sum: u9");
  whorl_secret_key_free(stranger);
  whorl_ciphertexts_free(a);
  whorl_ciphertexts_free(b);
  whorl_ciphertexts_free(sum);
  whorl_public_key_free(public_key);
}

static void bad_arguments_are_named(void) {
  WhorlSecretKey *key = secret;
  FAILS(whorl_secret_key_new("toy", NULL, &key), INSECURE, "not secure");
  EXPECT(key == NULL);
  FAILS(whorl_secret_key_new("gaet", NULL, &key), PARAMS, "gate");
  FAILS(whorl_secret_key_new("\xff", NULL, &key), ARGUMENT, "UTF-8");
  FAILS(whorl_secret_key_new(NULL, NULL, NULL), ARGUMENT, "result");

  WhorlCiphertexts *set;
  FAILS(whorl_encrypt(NULL, adder, NULL, 0, &set), ARGUMENT, "key");
  FAILS(whorl_encrypt(secret, adder, NULL, 2, &set), ARGUMENT, "inputs");
  FAILS(whorl_encrypt(secret, adder, NULL, 0, &set), VALUE, "no value");
  FAILS(whorl_encrypt(secret, adder, &(WhorlInput){"a", NULL}, 1, &set), ARGUMENT, "value");
  FAILS(whorl_encrypt(secret, adder, &(WhorlInput){"a", "256"}, 1, &set), VALUE, "256 does not fit u8");
  FAILS(whorl_encrypt(secret, adder, &(WhorlInput){"a", "seven"}, 1, &set), VALUE, "port a");
  FAILS(whorl_encrypt(secret, adder, &(WhorlInput){"c", "1"}, 1, &set), VALUE, "no input is called");
  FAILS(whorl_ciphertexts_from_bytes((const uint8_t *)"", (size_t)-1, &set), ARGUMENT, "bytes");

  WhorlCircuit *circuit;
  FAILS(whorl_circuit_load("missing.blif", &circuit), IO, "missing.blif");
  FAILS(whorl_circuit_from_bytes((const uint8_t *)"INPUT(a)\nOUTPUT(y)\n", 19, &circuit), CIRCUIT, "y");
  whorl_circuit_free(NULL);
  whorl_options_set_threads(NULL, 1);
}

static void files_are_checked(void) {
  WhorlCiphertexts *set, *damaged;
  WhorlSecretKey *key;
  WhorlServerKey *wrong_kind;
  WhorlBuffer *bytes;
  SUCCEEDS(whorl_encrypt(secret, adder, (WhorlInput[]){{NULL, "1"}, {NULL, "2"}}, 2, &set));
  SUCCEEDS(whorl_ciphertexts_to_bytes(set, &bytes));
  const uint8_t *data = whorl_buffer_data(bytes);
  for (size_t size = 0; size < whorl_buffer_size(bytes); size += 7) {
    FAILS(whorl_ciphertexts_from_bytes(data, size, &damaged), FILE, "");
  }
  FAILS(whorl_server_key_from_bytes(data, whorl_buffer_size(bytes), &wrong_kind), FILE, "ciphertext");
  whorl_buffer_free(bytes);

  SUCCEEDS(whorl_secret_key_save(secret, "secret.key", "open sesame"));
  FAILS(whorl_ciphertexts_save(set, "secret.key"), IO, "secret.key");
  FAILS(whorl_secret_key_load("secret.key", NULL, &key), FILE, "passphrase");
  SUCCEEDS(whorl_secret_key_load("secret.key", "open sesame", &key));
  SUCCEEDS(whorl_secret_key_to_bytes(key, NULL, &bytes));
  whorl_secret_key_free(key);
  SUCCEEDS(whorl_secret_key_from_bytes(whorl_buffer_data(bytes), whorl_buffer_size(bytes), NULL, &key));
  EXPECT(decrypts_to(key, set, "b", "2"));
  whorl_secret_key_free(key);
  whorl_buffer_free(bytes);
  whorl_ciphertexts_free(set);
}

static bool stop_at_once(void *calls, const char *stage, uint64_t done, uint64_t total) {
  EXPECT(strlen(stage) > 0 && done <= total);
  ++*(int *)calls;
  return false;
}

static void options_stop_work(void) {
  int calls = 0;
  WhorlServerKey *key;
  whorl_options_set_progress(options, stop_at_once, &calls);
  FAILS(whorl_server_key_new(secret, options, &key), CANCELLED, "cancelled");
  EXPECT(calls == 1);
  whorl_options_set_progress(options, NULL, NULL);
  whorl_options_set_small_key(options, true);
  SUCCEEDS(whorl_server_key_new(secret, options, &key));
  whorl_server_key_free(key);
  whorl_options_set_memory_limit(options, 1000);
  FAILS(whorl_server_key_new(secret, options, &key), LIMIT, "memory");
}

int main(int argc, char **argv) {
  EXPECT(argc == 2);
  options = whorl_options_new();
  whorl_options_set_insecure(options, true);
  whorl_options_set_threads(options, 2);
  SUCCEEDS(whorl_circuit_load(argv[1], &adder));
  SUCCEEDS(whorl_secret_key_new("toy", options, &secret));
  SUCCEEDS(whorl_server_key_new(secret, options, &server));
  SUCCEEDS(whorl_compile(adder, server, options, &program));

  ports_are_listed();
  two_people_supply_one_run();
  bad_arguments_are_named();
  files_are_checked();
  options_stop_work();

  whorl_program_free(program);
  whorl_server_key_free(server);
  whorl_secret_key_free(secret);
  whorl_circuit_free(adder);
  whorl_options_free(options);
  printf("whorl %s: the C interface passed\n", whorl_version());
  return 0;
}
