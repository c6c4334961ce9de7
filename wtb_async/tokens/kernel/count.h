/* Counting a text: split it into pieces, and add up their counts. */
#pragma once

#include "blocks.h"
#include "cache.h"

#define NOT_UTF8 SIZE_MAX
#define ENOUGH_QUEUED 128
#define QUEUE_PIECES (ENOUGH_QUEUED + BLOCK_BYTES / 2) /* one more block's worth */

/* Short pieces queue while their cache slots are fetched from memory, and those that miss wait
   again, until there are enough to merge together. */
typedef struct {
    Cache *cache;
    size_t tokens;
    ShortEntry *keys, *misses;
    const ShortEntry **slots;
    size_t queued, missed;
} Tally;

/* Reads at least SHORT_KEY_BYTES at `piece`. */
INLINE void add_piece(Tally *tally, const uint8_t *piece, size_t size) {
    if (__builtin_expect(size > SHORT_PIECE_BYTES, false)) {
        tally->tokens += count_long(tally->cache, piece, size);
        return;
    }
    ShortEntry key = short_key(piece, size);
    const ShortEntry *slot = short_slot(tally->cache, key);
    __builtin_prefetch(slot);
    tally->keys[tally->queued] = key;
    tally->slots[tally->queued++] = slot;
}

INLINE void settle_misses(Tally *tally) {
    tally->tokens += learn_short(tally->cache, tally->misses, tally->missed);
    tally->missed = 0;
}

INLINE void settle_queue(Tally *tally) {
    for (size_t i = 0; i < tally->queued; i++) {
        if (__builtin_expect(holds(tally->slots[i], tally->keys[i]), true)) {
            tally->tokens += held_count(tally->slots[i]);
            continue;
        }
        tally->misses[tally->missed++] = tally->keys[i];
        if (tally->missed == BATCH_PIECES) settle_misses(tally);
    }
    tally->queued = 0;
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
    ShortEntry keys[QUEUE_PIECES], misses[BATCH_PIECES];
    const ShortEntry *slots[QUEUE_PIECES];
    Tally tally = {.cache = cache, .keys = keys, .misses = misses, .slots = slots};
    while (at < end) {
        while (at < end && tally.queued < ENOUGH_QUEUED) {
            at = add_next(&tally, at, end, classify);
            if (!at) return NOT_UTF8;
        }
        settle_queue(&tally);
    }
    settle_misses(&tally);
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
