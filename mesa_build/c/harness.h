/* Shared by the parts of the harness. harness.c lists its commands. */
#ifndef HARNESS_H
#define HARNESS_H

#include "nir.h"

typedef bool (*pass_fn)(nir_shader *);

/* Prints the message and exits. */
_Noreturn void fail(const char *format, ...);

/* The next word of the current command, or NULL at its end. */
char *next_word(void);
uint64_t next_number(void);

/* pipeline.c */
void set_radv_options(nir_shader_compiler_options *options);
nir_shader *load_spirv(const char *path, const nir_shader_compiler_options *options);
void count_round(unsigned *rounds); /* fails if there are too many */
void optimize(nir_shader *shader, pass_fn algebraic, pass_fn late);

/* assemble.c */
nir_shader *begin_shader(const nir_shader_compiler_options *options);
bool assemble(const char *command);

#endif
