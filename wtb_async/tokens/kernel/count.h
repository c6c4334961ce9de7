/* Counting a text: split it into pieces, and add up their counts. */
#pragma once

#include "blocks.h"
#include "cache.h"

#define NOT_UTF8 SIZE_MAX
/* Pieces that miss the cache wait until there are enough to merge together. One block can add
   half its size. */
#define ENOUGH_MISSES 16
_Static_assert(ENOUGH_MISSES + BLOCK_BYTES / 2 <= BATCH_PIECES, "a batch must hold the misses");

typedef struct {
    Cache *cache;
    size_t tokens;
    ShortEntry *misses;
    size_t miss_count;
} Tally;

/* Reads SHORT_KEY_BYTES at `piece` or more. It has no branch on a miss, so look-ups overlap. */
INLINE void add_piece(Tally *tally, const uint8_t *piece, size_t size) {
    if (__builtin_expect(size > SHORT_PIECE_BYTES, false)) {
        tally->tokens += count_long(tally->cache, piece, size);
        return;
    }
    ShortEntry key = short_key(piece, size);
    size_t count = recall_short(tally->cache, key);
    tally->tokens += count;
    tally->misses[tally->miss_count] = key;
    tally->miss_count += !count;
}

/* Adds the pieces between the first and the last of `starts`. */
INLINE void add_block(Tally *tally, const uint8_t *bytes, uint64_t starts, uint64_t digits) {
    /* Any one byte, and any one to three digits, is a token. */
    uint64_t ends = starts & ~(uint64_t)1;
    uint64_t trivial_ends = ends & (starts | digits) << 1;
    tally->tokens += __builtin_popcountll(trivial_ends);
    uint64_t begins = starts & ~(starts >> 1) & ~digits;
    for (ends ^= trivial_ends; ends; ends &= ends - 1, begins &= begins - 1) {
        size_t begin = __builtin_ctzll(begins);
        add_piece(tally, bytes + begin, __builtin_ctzll(ends) - begin);
    }
}

typedef Block Classifier(const uint8_t *bytes);

/* Adds a block of pieces if it can, or else one. Returns their end, or NULL at invalid UTF-8. */
INLINE const uint8_t *add_next(Tally *tally, const uint8_t *at, const uint8_t *end,
                               Classifier *classify) {
    if (end - at >= BLOCK_BYTES + SHORT_KEY_BYTES && (at[0] | at[1]) < 0x80) {
        __builtin_prefetch((const void *)((uintptr_t)at + 8 * BLOCK_BYTES));
        Block block = classify(at);
        uint64_t starts = piece_starts(block, at);
        if (starts > 1) {
            add_block(tally, at, starts, block.digits);
            return at + (63 - __builtin_clzll(starts));
        }
    }
    const uint8_t *next = piece_end(at, end);
    if (!next) return NULL;
    uint8_t padded[SHORT_KEY_BYTES] = {0};
    add_piece(tally, end - at < SHORT_KEY_BYTES ? memcpy(padded, at, next - at) : at, next - at);
    return next;
}

INLINE size_t count_text(Cache *cache, const uint8_t *at, const uint8_t *end,
                         Classifier *classify) {
    ShortEntry misses[BATCH_PIECES];
    Tally tally = {.cache = cache, .misses = misses};
    while (at < end) {
        while (at < end && tally.miss_count < ENOUGH_MISSES) {
            at = add_next(&tally, at, end, classify);
            if (!at) return NOT_UTF8;
        }
        tally.tokens += learn_short(cache, misses, tally.miss_count);
        tally.miss_count = 0;
    }
    return tally.tokens;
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
