/* The CPU is one device for each instruction set that both this build and this processor have. A stage has a
 * table of loops for each of them: NAME_scalar in plain C, which is the reference, and the others from its
 * vector*.c files. */
#pragma once

/* The index of the widest that this processor has, and its table. */
int cpu_best_variant(void);
#define CPU_BEST(name) CPU_PICK(name, cpu_best_variant())

/* CPU_VARIANTS lists the tables, to declare them. CPU_PICK is the one for a device's index. */
#if defined __x86_64__
#define CPU_VARIANTS(name) name##_avx512, name##_avx2, name##_scalar
#define CPU_PICK(name, index) ((index) == 0 ? &name##_avx512 : (index) == 1 ? &name##_avx2 : &name##_scalar)
#elif defined __aarch64__
#define CPU_VARIANTS(name) name##_neon, name##_scalar
#define CPU_PICK(name, index) ((index) == 0 ? &name##_neon : &name##_scalar)
#else
#define CPU_VARIANTS(name) name##_scalar
#define CPU_PICK(name, index) ((void)(index), &name##_scalar)
#endif
