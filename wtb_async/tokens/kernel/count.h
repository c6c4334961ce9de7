/* Counting a text: split it into pieces, and add up their counts. */
#pragma once

#include "blocks.h"
#include "cache.h"

#define NOT_UTF8 SIZE_MAX

/* The tokens of the pieces between the first and the last of `starts`. */
INLINE size_t count_block(Cache *cache, const uint8_t *bytes, uint64_t starts, uint64_t digits) {
    /* Any one byte, and any one to three digits, is a token. */
    uint64_t ends = starts & ~(uint64_t)1;
    uint64_t trivial_ends = ends & (starts | digits) << 1;
    size_t count = __builtin_popcountll(trivial_ends);
    uint64_t begins = starts & ~(starts >> 1) & ~digits;
    for (ends ^= trivial_ends; ends; ends &= ends - 1, begins &= begins - 1) {
        size_t begin = __builtin_ctzll(begins), size = __builtin_ctzll(ends) - begin;
        count += size <= SHORT_PIECE_BYTES ? count_short(cache, bytes + begin, size)
                                           : count_long(cache, bytes + begin, size);
    }
    return count;
}

INLINE size_t count_text(Cache *cache, const uint8_t *at, const uint8_t *end,
                         Block (*classify)(const uint8_t *)) {
    size_t count = 0;
    while (at < end) {
        if (end - at >= BLOCK_BYTES + SHORT_KEY_BYTES && (at[0] | at[1]) < 0x80) {
            Block block = classify(at);
            uint64_t starts = piece_starts(block, at);
            if (starts > 1) {
                count += count_block(cache, at, starts, block.digits);
                at += 63 - __builtin_clzll(starts);
                continue;
            }
        }
        const uint8_t *next = piece_end(at, end);
        if (!next) return NOT_UTF8;
        size_t size = next - at;
        count += size > SHORT_PIECE_BYTES      ? count_long(cache, at, size)
                 : end - at >= SHORT_KEY_BYTES ? count_short(cache, at, size)
                                               : merge_small(at, size);
        at = next;
    }
    return count;
}

static size_t count_portably(Cache *cache, const uint8_t *text, size_t size) {
    return count_text(cache, text, text + size, classify_portably);
}

#ifdef AVX2
AVX2 static size_t count_vectorized(Cache *cache, const uint8_t *text, size_t size) {
    return count_text(cache, text, text + size, classify_avx2);
}

static bool can_vectorize(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}
#else
#define count_vectorized count_portably

static bool can_vectorize(void) { return false; }
#endif
