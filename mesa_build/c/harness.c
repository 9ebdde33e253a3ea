/* Runs passes on NIR, as told by one command on each line of standard input.
 *
 *    options none|radv     option NAME NUMBER      mode FLOAT_CONTROLS
 *    load PATH             begin (see assemble.c)  save      restore      repeat COPIES
 *    run PASS              settle PASS...          optimize MAIN LATE
 *    print                 count                   time
 *
 * `run` answers 1 if the pass made progress, `count` the number of ALU instructions, and `time`
 * the CPU nanoseconds of each call of a pass since the last `time`. Each answer ends with a form feed.
 * A pass is one of Mesa's, by its short name, or any exported function.
 */
#include "harness.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <time.h>

#include "nir_control_flow.h"
#include "option_names.h"
#include "util/u_dynarray.h"

static nir_shader_compiler_options options;
static nir_shader *shader, *saved;
static struct util_dynarray times;
static char *rest;

void
fail(const char *format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   vfprintf(stderr, format, arguments);
   va_end(arguments);
   fputc('\n', stderr);
   exit(1);
}

char *
next_word(void)
{
   return strtok_r(NULL, " ", &rest);
}

uint64_t
next_number(void)
{
   const char *word = next_word();
   if (!word)
      fail("a number is missing");
   return strtoull(word, NULL, 0);
}

static unsigned
count_alu(nir_shader *target)
{
   unsigned count = 0;
   nir_foreach_block(block, nir_shader_get_entrypoint(target)) {
      nir_foreach_instr(instr, block)
         count += instr->type == nir_instr_type_alu;
   }
   return count;
}

static void
replace(nir_shader **slot, nir_shader *with)
{
   ralloc_free(*slot);
   *slot = with;
}

/* Mesa's pass, which also saves the largest shader that it is given. */
static bool
save_largest(nir_shader *target)
{
   if (!saved || count_alu(target) > count_alu(saved))
      replace(&saved, nir_shader_clone(NULL, target));
   return nir_opt_algebraic(target);
}

static bool
scalarize(nir_shader *target)
{
   return nir_lower_alu_width(target, NULL, NULL) | nir_lower_load_const_to_scalar(target);
}

static bool
nothing(nir_shader *unused)
{
   return false;
}

static pass_fn
find_pass(const char *name)
{
   static const struct {
      const char *name;
      pass_fn run;
   } known[] = {
      { "algebraic", nir_opt_algebraic },
      { "algebraic_late", nir_opt_algebraic_late },
      { "constant_folding", nir_opt_constant_folding },
      { "copy_prop", nir_opt_copy_prop },
      { "cse", nir_opt_cse },
      { "dce", nir_opt_dce },
      { "nothing", nothing },
      { "save_largest", save_largest },
      { "scalarize", scalarize },
   };
   for (unsigned i = 0; i < ARRAY_SIZE(known); i++) {
      if (!strcmp(known[i].name, name))
         return known[i].run;
   }
   pass_fn exported = (pass_fn)dlsym(RTLD_DEFAULT, name);
   if (!exported)
      fail("no pass %s", name);
   return exported;
}

static int64_t
cpu_nanoseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
   return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Callgrind counts the instructions inside this function. */
ATTRIBUTE_NOINLINE static bool
timed_pass(pass_fn pass, nir_shader *target)
{
   int64_t start = cpu_nanoseconds();
   bool progress = pass(target);
   int64_t elapsed = cpu_nanoseconds() - start;
   util_dynarray_append_typed(&times, int64_t, elapsed);
   return progress;
}

static bool
run_pass(pass_fn pass, nir_shader *target)
{
   nir_metadata_set_validation_flag(target);
   bool progress = timed_pass(pass, target);
   if (progress) {
      nir_validate_shader(target, "after the pass");
      nir_metadata_check_validation_flag(target);
   }
   return progress;
}

static pass_fn main_pass, late_pass;

static bool
run_main(nir_shader *target)
{
   return run_pass(main_pass, target);
}

static bool
run_late(nir_shader *target)
{
   return run_pass(late_pass, target);
}

static void
settle(void)
{
   pass_fn passes[8];
   unsigned count = 0;
   for (char *name; count < ARRAY_SIZE(passes) && (name = next_word());)
      passes[count++] = find_pass(name);
   for (unsigned rounds = 0, progress = true; progress; count_round(&rounds)) {
      progress = false;
      for (unsigned i = 0; i < count; i++)
         progress |= run_pass(passes[i], shader);
   }
}

static void
set_option(void)
{
   const char *name = next_word();
#define SET_OPTION(field)               \
   if (!strcmp(name, #field)) {         \
      options.field = next_number();    \
      return;                           \
   }
   FOR_EACH_OPTION(SET_OPTION)
   fail("no option %s", name);
}

/* Makes the shader's code `copies` times as long. */
static void
repeat(unsigned copies)
{
   nir_function_impl *impl = nir_shader_get_entrypoint(shader);
   nir_cf_list body;
   nir_cf_list_extract(&body, &impl->body);
   for (unsigned i = 1; i < copies; i++) {
      struct hash_table *clones = _mesa_pointer_hash_table_create(NULL);
      nir_cf_list_clone_and_reinsert(&body, &impl->cf_node, nir_after_impl(impl), clones);
      _mesa_hash_table_destroy(clones, NULL);
   }
   nir_cf_reinsert(&body, nir_after_impl(impl));
   nir_progress(true, impl, nir_metadata_none);
}

static bool
answer(const char *command)
{
   if (!strcmp(command, "run")) {
      printf("%d", run_pass(find_pass(next_word()), shader));
   } else if (!strcmp(command, "print")) {
      nir_validate_shader(shader, "before printing");
      nir_index_ssa_defs(nir_shader_get_entrypoint(shader));
      nir_print_shader(shader, stdout);
   } else if (!strcmp(command, "count")) {
      printf("%u", count_alu(shader));
   } else if (!strcmp(command, "time")) {
      util_dynarray_foreach(&times, int64_t, elapsed)
         printf("%" PRId64 " ", *elapsed);
      util_dynarray_clear(&times);
   } else {
      return false;
   }
   putchar('\f');
   return true;
}

static void
obey(const char *command)
{
   if (!strcmp(command, "options")) {
      memset(&options, 0, sizeof(options));
      if (!strcmp(next_word(), "radv"))
         set_radv_options(&options);
   } else if (!strcmp(command, "option")) {
      set_option();
   } else if (!strcmp(command, "mode")) {
      shader->info.float_controls_execution_mode = next_number();
   } else if (!strcmp(command, "load")) {
      replace(&shader, load_spirv(rest, &options));
   } else if (!strcmp(command, "begin")) {
      replace(&shader, begin_shader(&options));
   } else if (!strcmp(command, "save")) {
      replace(&saved, nir_shader_clone(NULL, shader));
   } else if (!strcmp(command, "restore")) {
      replace(&shader, nir_shader_clone(NULL, saved));
   } else if (!strcmp(command, "repeat")) {
      repeat(next_number());
   } else if (!strcmp(command, "settle")) {
      settle();
   } else if (!strcmp(command, "optimize")) {
      main_pass = find_pass(next_word());
      late_pass = find_pass(next_word());
      optimize(shader, run_main, run_late);
   } else if (!assemble(command) && !answer(command)) {
      fail("no command %s", command);
   }
}

int
main(void)
{
   glsl_type_singleton_init_or_ref();
   char *line = NULL;
   size_t capacity = 0;
   while (getline(&line, &capacity, stdin) > 0) {
      line[strcspn(line, "\n")] = '\0';
      const char *command = strtok_r(line, " ", &rest);
      if (command)
         obey(command);
   }
   free(line);
   ralloc_free(shader);
   ralloc_free(saved);
   glsl_type_singleton_decref();
   return 0;
}
