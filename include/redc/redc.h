// The redc compiler as a library: .red or .rir text in, PTX out. It needs no GPU.
//
// Every string is UTF-8 and ends in a zero byte. A string that a call takes is copied, and one that
// it gives lasts until its handle is destroyed. Separate compilations may run on separate threads.
#ifndef REDC_REDC_H
#define REDC_REDC_H

#ifdef __cplusplus
extern "C" {
#endif

#ifndef REDC_API
#define REDC_API __attribute__((visibility("default")))
#endif

typedef struct redc_options redc_options;
typedef struct redc_compilation redc_compilation;

// MAJOR.MINOR.PATCH
REDC_API const char *redc_version(void);

REDC_API redc_options *redc_options_create(void);
REDC_API void redc_options_destroy(redc_options *options);

// Sets the option that the command line spells `--KEY VALUE`. Gives why it cannot, or null.
//   arch               sm_80 (the default), sm_90, sm_120, ...
//   define, schedule   NAME=VALUE and KEY=VALUE,...; each call adds to the last
//   kernel, name       the only kernel to compile, and the name that its symbols get
//   emit               ptx (the default), llvm, ir or header
//   precise, batch-invariant, explain, print-after-all   switches: the value is null
REDC_API const char *redc_options_set(redc_options *options, const char *key, const char *value);

// Never null. `path` only names the text in messages.
REDC_API redc_compilation *redc_compile(const redc_options *options, const char *path,
                                        const char *text);
REDC_API void redc_compilation_destroy(redc_compilation *compilation);

// What `emit` asked for, or null after an error.
REDC_API const char *redc_compilation_output(const redc_compilation *compilation);
// Errors and warnings, ready to show.
REDC_API const char *redc_compilation_messages(const redc_compilation *compilation);
// The plan and its reasons; empty without `explain`.
REDC_API const char *redc_compilation_explanation(const redc_compilation *compilation);
// The IR after each pass; empty without `print-after-all`.
REDC_API const char *redc_compilation_trace(const redc_compilation *compilation);

#ifdef __cplusplus
}
#endif

#endif
