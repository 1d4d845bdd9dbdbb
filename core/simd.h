// core/simd.h: one source loop, compiled for several CPUs, with the best chosen when the program starts.
#pragma once

// Marks a loop over plain arrays. The function must not throw: g++ cannot unwind through the dispatch.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VARVE_SIMD __attribute__((target_clones("default", "arch=x86-64-v3")))
#else
#define VARVE_SIMD
#endif
